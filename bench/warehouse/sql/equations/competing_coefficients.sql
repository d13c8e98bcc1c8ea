-- The coefficients of the competing events' hazard in a cause-specific Cox regression. Those of the
-- event are in the view coefficients.
-- ratio: The hazard ratio.
-- ci_low: The lower 95% confidence limit of the ratio. NULL without a standard error.
-- ci_high: The upper 95% confidence limit.
CREATE VIEW competing_coefficients AS
SELECT
    k.* EXCLUDE (board_id, config_id), c.term, c.coefficient, c.standard_error,
    exp(c.coefficient) AS ratio, exp(c.low) AS ci_low, exp(c.high) AS ci_high
FROM _keys k JOIN _competing_coefficients c USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, c.position;
