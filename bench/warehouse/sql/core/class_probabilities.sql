-- One row for each class of each test prediction.
-- probability: The probability given to this class.
CREATE VIEW class_probabilities AS
SELECT
    k.* EXCLUDE (board_id, config_id), p.repeat, p.fold, p.row_id,
    d.classes[p.actual + 1] AS actual, d.classes[p.predicted + 1] AS predicted,
    unnest(d.classes) AS class,
    unnest(coalesce(p.probabilities, [1 - p.probability, p.probability])) AS probability
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _predictions p USING (run_id, config_id)
WHERE p.predicted IS NOT NULL;
