-- Each feature's effect in each regression: a number's from its lower to its upper quartile, and
-- each level's against the reference level. All the feature's terms count, such as a spline's.
-- low: The lower quartile, or the lower of two values. Where the quartiles are equal, the commonest
-- value and the median of the others are compared. NULL for a category.
-- high: The upper quartile, or the higher of those two values.
-- ratio: The odds ratio, hazard ratio or ratio of means; NULL in a linear model.
-- ci_low: The lower 95% confidence limit of the ratio, or in a linear model of the difference. NULL
-- where the coefficients have no standard errors.
-- ci_high: The upper 95% confidence limit.
-- difference: The change in the linear predictor. In a linear model, it is in the outcome's unit.
-- standard_error: The standard error of the difference.
-- level: The level of a category; NULL for a number.
-- held_at: The features that it interacts with, each at its median or commonest value.
CREATE VIEW effects AS
SELECT
    k.* EXCLUDE (board_id, config_id), f.feature, f.low_value AS low, f.high_value AS high,
    CASE WHEN e.link <> 'identity' THEN exp(f.coefficient) END AS ratio,
    _as_reported(f.low, e.link) AS ci_low, _as_reported(f.high, e.link) AS ci_high,
    f.coefficient AS difference, f.standard_error, f.level, f.reference_level,
    map(f.held_features, f.held_values) AS held_at
FROM _keys k
JOIN _equations e USING (run_id, dataset, validation, config)
JOIN _feature_effects f USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, f.position;
