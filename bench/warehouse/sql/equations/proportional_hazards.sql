-- Whether each term of a Cox or Fine–Gray regression changes its effect with time: the score test of
-- Grambsch and Therneau, on all development rows. It needs an unpenalised model, and no groups or weights.
-- term: The term, or global for all together.
-- chi2: The score test's statistic.
-- df: Its degrees of freedom.
-- p_value: The p-value. A small one is evidence against proportional hazards.
CREATE VIEW proportional_hazards AS
SELECT k.* EXCLUDE (board_id, config_id), t.term, t.chi2, t.df, chi2_sf(t.chi2, t.df) AS p_value
FROM _keys k JOIN _hazard_tests t USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, t.position;
