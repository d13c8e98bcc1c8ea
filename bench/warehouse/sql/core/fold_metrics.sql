-- False for a metric that is kept only for the views that ask for it.
CREATE MACRO _is_scored(name) AS name IN (
    SELECT known.metric FROM _metrics known WHERE shown <> 'nowhere' UNION SELECT own.metric FROM _declared_metrics own
);

-- One row for each metric of each fold, on its test rows.
-- value: The metric. NULL where it is undefined, such as AUC in a fold with one class.
CREATE VIEW fold_metrics AS
SELECT k.* EXCLUDE (board_id, config_id), m.repeat, m.fold, m.metric, m.test AS value
FROM _keys k JOIN _fold_metrics m USING (run_id, config_id)
WHERE _is_scored(m.metric);
