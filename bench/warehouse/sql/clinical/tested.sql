-- The complete configs of boards with two classes. The clinical views compute each in a lateral
-- subquery, so that a filter on any key column spares the work for the others.
CREATE VIEW _binary_keys AS
SELECT k.*
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _datasets d USING (run_id, dataset)
WHERE c.status = 'complete' AND d.positive IS NOT NULL;

-- Each config's row of _boards. A score that no fold trains needs no widening.
-- board: That row, as a struct.
CREATE VIEW _config_boards AS
SELECT run_id, config_id, board
FROM (
    SELECT
        b.* REPLACE (CASE WHEN c.is_fixed AND b.method = 'patients' THEN 1 ELSE b.widening END AS widening),
        c.config_id
    FROM _configs c JOIN _boards b USING (run_id, board_id)
) board;

-- One config's test predictions. A unit is what is independent: a site, a group or else a row.
CREATE MACRO _tested(of_run, of_config) AS TABLE
SELECT
    p.repeat, p.fold, p.row_id, p.actual = 1 AS positive, p.predicted = 1 AS called,
    p.actual = p.predicted AS correct, p.probability, b.repeats, coalesce(b.reach, 1) AS reach,
    coalesce(r.group_id, p.row_id) AS patient, b.grouped OR b.kind = 'sites' AS clustered,
    CASE WHEN b.kind = 'sites' THEN p.fold ELSE patient END AS unit
FROM _predictions p
JOIN _configs c USING (run_id, config_id)
JOIN _boards b USING (run_id, board_id)
JOIN _rows r USING (run_id, dataset, row_id)
-- With a bare equality, the optimiser would compute every config and join the keys afterwards.
WHERE p.run_id = of_run AND p.config_id = abs(of_config);

-- The same for each subgroup, whose name is the cell.
CREATE MACRO _tested_by_subgroup(of_run, of_config, of_dataset) AS TABLE
FROM _tested(of_run, of_config) JOIN (
    SELECT subgroup AS cell, unnest(row_ids) AS row_id
    FROM _subgroups s
    WHERE s.run_id = of_run AND s.dataset = of_dataset
) USING (row_id);

-- The highest whole percentage that a probability is above; -1 for 0. Rounding first is exact
-- where a ceiling is not: 0.07 * 100 is a little more than 7.
CREATE MACRO _percent_below(probability) AS
round(probability * 100)::INTEGER - (probability <= round(probability * 100) / 100)::INTEGER;
