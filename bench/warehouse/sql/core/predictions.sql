-- One row for each test prediction.
CREATE VIEW predictions AS
SELECT
    k.* EXCLUDE (board_id, config_id), p.repeat, p.fold, p.row_id,
    d.classes[p.actual + 1] AS actual, d.classes[p.predicted + 1] AS predicted, p.probability
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _predictions p USING (run_id, config_id);
