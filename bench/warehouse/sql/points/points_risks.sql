-- The risk that each points score predicts for each possible total of the view points_items.
-- horizon: The time by which the risk holds. NULL for two classes.
-- risk: The predicted risk, after any calibration.
CREATE VIEW points_risks AS
SELECT k.* EXCLUDE (board_id, config_id), r.total, r.horizon, r.risk
FROM _keys k JOIN _points_risks r USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, r.position;
