-- A coefficient as an odds or hazard ratio. That of a linear model is unchanged.
CREATE MACRO _as_reported(coefficient, link) AS CASE link WHEN 'identity' THEN coefficient ELSE exp(coefficient) END;

-- Each regression's coefficients in the file's units, from a fit on all development rows.
-- ci_low: The lower 95% confidence limit of the ratio, or in a linear model of the coefficient.
-- NULL without a standard error.
-- ci_high: The upper 95% confidence limit.
CREATE VIEW coefficients AS
SELECT
    k.* EXCLUDE (board_id, config_id), c.term, c.coefficient, c.standard_error,
    CASE WHEN e.link <> 'identity' THEN exp(c.coefficient) END AS ratio,
    _as_reported(c.low, e.link) AS ci_low, _as_reported(c.high, e.link) AS ci_high
FROM _keys k
JOIN _equations e USING (run_id, dataset, validation, config)
JOIN _coefficients c USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, c.position;
