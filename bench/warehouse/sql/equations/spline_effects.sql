-- Each spline's curve: the odds or hazard ratio relative to the variable's median, at other
-- features' medians and modes.
-- value: The variable's value.
-- difference: The change in the linear predictor.
-- ci_low: The lower pointwise 95% confidence limit of the ratio, or in a linear model of the
-- difference.
-- ci_high: The upper confidence limit.
CREATE VIEW spline_effects AS
SELECT
    k.* EXCLUDE (board_id, config_id), s.variable, s.value, s.reference,
    s.coefficient AS difference, CASE WHEN e.link <> 'identity' THEN exp(s.coefficient) END AS ratio,
    _as_reported(s.low, e.link) AS ci_low, _as_reported(s.high, e.link) AS ci_high
FROM _keys k
JOIN _equations e USING (run_id, dataset, validation, config)
JOIN _spline_effects s USING (run_id, dataset, validation, config);
