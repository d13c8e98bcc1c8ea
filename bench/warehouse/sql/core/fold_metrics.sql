-- False for the two measures that are kept only to show what a resampler does.
CREATE MACRO _is_scored(metric) AS metric NOT IN ('matched_specificity', 'calibration_bias');

-- One row for each metric of each fold, on its test rows.
-- value: The metric. NULL where it is undefined, such as AUC in a fold with one class.
CREATE VIEW fold_metrics AS
SELECT k.* EXCLUDE (board_id, config_id), m.repeat, m.fold, m.metric, m.test AS value
FROM _keys k JOIN _fold_metrics m USING (run_id, config_id)
WHERE _is_scored(m.metric);
