-- The nomogram of each regression with at most 20 features and no interaction: one row for each tick
-- of a feature's axis. The linear predictor is intercept + slope * the sum of a patient's points.
-- value: A number's value at this tick. NULL for a level.
-- level: The level, or the value of a number that has only two.
-- points: The tick's points. Each axis starts at 0, and the longest ends at 100.
-- intercept: The linear predictor at a total of 0, on the scale of the view equations' link.
-- slope: What one point adds to the linear predictor.
CREATE VIEW nomograms AS
SELECT
    k.* EXCLUDE (board_id, config_id), n.feature, n.value, n.level, n.points, n.intercept, n.slope
FROM _keys k JOIN _nomograms n USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, n.position;
