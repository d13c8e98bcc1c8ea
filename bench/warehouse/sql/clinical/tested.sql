-- The complete configs that predict one risk: of two classes, or by a horizon. The clinical views compute
-- each in a lateral subquery, so that a filter on any key column spares the work for the others. An
-- ORDER BY on the view undoes that, so the report calls such a view's macro.
CREATE VIEW _risk_keys AS
SELECT k.*
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _datasets d USING (run_id, dataset)
WHERE c.status = 'complete' AND d.predicts_risk;

-- The complete configs that predict a value.
CREATE VIEW _value_keys AS
SELECT k.*
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _datasets d USING (run_id, dataset)
WHERE c.status = 'complete' AND d.predicts_values;

-- Each class of the complete configs of three or more classes.
-- position: The class's position in classes, from 0.
CREATE VIEW _class_keys AS
SELECT k.*, unnest(d.classes) AS class, generate_subscripts(d.classes, 1) - 1 AS position
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _datasets d USING (run_id, dataset)
WHERE c.status = 'complete' AND d.predicts_classes AND NOT d.predicts_risk;

-- Each config's row of _boards. The variance of a score that no fold trains is not inflated.
-- board: That row, as a struct.
CREATE VIEW _config_boards AS
SELECT run_id, config_id, board
FROM (
    SELECT
        b.* REPLACE (CASE WHEN c.is_fixed AND b.method = 'patients' THEN 1 ELSE b.widening END AS widening),
        c.config_id
    FROM _configs c JOIN _boards b USING (run_id, board_id)
) board;

-- One config's test predictions. A unit is what is independent: a site, a group or else a row. With
-- follow-up, positive is the event by the first horizon. status_weight is the sampling weight times
-- any inverse probability of censoring weight, and fold_status_weight is the same within the fold.
CREATE MACRO _tested(of_run, of_config) AS TABLE
SELECT
    p.repeat, p.fold, p.row_id, p.actual AS status, r.follow_up, d.horizons[1] AS horizon,
    coalesce(h.event, p.actual = 1) AS positive, p.predicted, p.predicted = 1 AS called,
    p.actual = p.predicted AS correct, p.probability, p.probabilities, r.actual_value, p.predicted_value,
    r.actual_value - p.predicted_value AS residual, coalesce(r.weight, 1) AS weight, 1 AS stands_for,
    r.weight IS NOT NULL OR horizon IS NOT NULL AS is_weighted, b.repeats, b.reach, b.board_id, b.clustering,
    coalesce(r.weight, 1) * CASE WHEN h.event IS NULL THEN 1 ELSE h.ipcw END AS status_weight,
    coalesce(r.weight, 1) * CASE WHEN h.event IS NULL THEN 1 ELSE h.fold_ipcw END AS fold_status_weight,
    coalesce(r.group_id, p.row_id) AS patient, b.grouped OR b.kind = 'sites' AS clustered,
    CASE WHEN b.kind = 'sites' THEN p.fold ELSE patient END AS unit
FROM _predictions p
JOIN _configs c USING (run_id, config_id)
JOIN _boards b USING (run_id, board_id)
JOIN _datasets d USING (run_id, dataset)
JOIN _rows r USING (run_id, dataset, row_id)
LEFT JOIN (FROM _horizon_statuses WHERE subgroup IS NULL) h USING (run_id, board_id, repeat, row_id)
-- With a bare equality, the optimiser would compute every config and join the keys afterwards.
WHERE p.run_id = of_run AND p.config_id = abs(of_config);

-- The same for one class against the rest, by its position. With NULL they stay as they are.
CREATE MACRO _tested_for(of_run, of_config, of_class) AS TABLE
SELECT * REPLACE (
    coalesce(probabilities[of_class + 1], probability) AS probability, coalesce(status = of_class, positive) AS positive
)
FROM _tested(of_run, of_config);

-- The same for each subgroup, whose name is the cell.
CREATE MACRO _tested_by_subgroup(of_run, of_config, of_dataset) AS TABLE
SELECT
    t.* EXCLUDE (fold_status_weight)
        REPLACE (weight * CASE WHEN h.event IS NULL THEN 1 ELSE h.ipcw END AS status_weight),
    subgroup AS cell
FROM _tested(of_run, of_config) t
JOIN (
    SELECT run_id, subgroup, unnest(row_ids) AS row_id
    FROM _subgroups s
    WHERE s.run_id = of_run AND s.dataset = of_dataset
) USING (row_id)
LEFT JOIN _horizon_statuses h USING (run_id, board_id, subgroup, repeat, row_id);

-- Each fold's weight in the mean of one config's curves.
CREATE MACRO _fold_weights(of_run, of_config) AS TABLE
SELECT repeat, fold, weight
FROM _folds JOIN _configs c USING (run_id, board_id)
WHERE c.run_id = of_run AND c.config_id = of_config;

-- The highest whole percentage that a probability is above; -1 for 0. Rounding first is exact
-- where a ceiling is not: 0.07 * 100 is a little more than 7.
CREATE MACRO _percent_below(probability) AS
round(probability * 100)::INTEGER - (probability <= round(probability * 100) / 100)::INTEGER;
