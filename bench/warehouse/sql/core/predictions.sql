-- One row for each test prediction.
-- weight: The row's sampling weight; NULL without sampling weights.
CREATE VIEW predictions AS
SELECT
    k.* EXCLUDE (board_id, config_id), p.repeat, p.fold, p.row_id,
    d.classes[p.actual + 1] AS actual, d.classes[p.predicted + 1] AS predicted, p.probability,
    r.follow_up, r.actual_value, p.predicted_value, p.prediction_low, p.prediction_high, r.weight
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _predictions p USING (run_id, config_id)
LEFT JOIN (FROM _rows WHERE coalesce(follow_up, actual_value, weight) IS NOT NULL) r USING (run_id, dataset, row_id);

-- One row for each horizon of each test prediction of a time to event.
-- probability: The risk of the event by this horizon.
CREATE VIEW horizon_risks AS
SELECT
    k.* EXCLUDE (board_id, config_id), p.repeat, p.fold, p.row_id, unnest(d.horizons) AS horizon,
    nullif(unnest(coalesce(p.probabilities, [p.probability])), 'NaN'::DOUBLE) AS probability
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _predictions p USING (run_id, config_id)
WHERE d.has_horizon;
