-- Each spline's curve: the odds ratio against its median, at other features' medians and modes.
-- value: The variable's value.
-- ci_low: The lower pointwise 95% limit of the ratio.
-- ci_high: The upper pointwise 95% limit of the ratio.
CREATE VIEW spline_effects AS
SELECT
    k.* EXCLUDE (board_id, config_id), s.variable, s.value, s.reference,
    exp(s.coefficient) AS ratio, exp(s.low) AS ci_low, exp(s.high) AS ci_high
FROM _keys k JOIN _spline_effects s USING (run_id, dataset, validation, config);
