-- Each regression's coefficients in the file's units, from a fit on all development rows.
-- ci_low: The lower 95% limit of the ratio. NULL without a standard error.
-- ci_high: The upper 95% limit of the ratio.
CREATE VIEW coefficients AS
SELECT
    k.* EXCLUDE (board_id, config_id), c.term, c.coefficient, c.standard_error,
    exp(c.coefficient) AS ratio, exp(c.low) AS ci_low, exp(c.high) AS ci_high
FROM _keys k JOIN _coefficients c USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, c.position;
