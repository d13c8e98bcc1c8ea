-- Each regression's coefficients in the file's units, from a fit on all development rows.
-- ci_low: The lower 95% limit of the ratio, or in a linear model of the coefficient. NULL without a standard error.
-- ci_high: The upper 95% limit.
CREATE VIEW coefficients AS
SELECT
    k.* EXCLUDE (board_id, config_id), c.term, c.coefficient, c.standard_error,
    CASE WHEN e.link <> 'identity' THEN exp(c.coefficient) END AS ratio,
    CASE WHEN e.link = 'identity' THEN c.low ELSE exp(c.low) END AS ci_low,
    CASE WHEN e.link = 'identity' THEN c.high ELSE exp(c.high) END AS ci_high
FROM _keys k
JOIN _equations e USING (run_id, dataset, validation, config)
JOIN _coefficients c USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, c.position;
