-- The tests of each feature in each regression that has standard errors. They are Wald tests, or
-- penalised likelihood ratio tests where Firth's regression has profile intervals.
-- test: overall tests all the feature's terms, nonlinear those beyond a straight line, and
-- interaction those that it shares with other features.
-- chi2: The test's statistic.
-- df: Its degrees of freedom.
-- p_value: The p-value. For a continuous outcome or multiple imputation, it refers chi2 / df to the
-- F distribution.
CREATE VIEW term_tests AS
SELECT k.* EXCLUDE (board_id, config_id), t.feature, t.test, t.chi2, t.df, t.p_value
FROM _keys k JOIN _term_tests t USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, t.position;
