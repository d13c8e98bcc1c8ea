-- The complete configs of boards with two classes. The clinical views compute each in a lateral
-- subquery, so that a filter on any key column spares the work for the others.
CREATE VIEW _binary_keys AS
SELECT k.*
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _datasets d USING (run_id, dataset)
WHERE c.status = 'complete' AND d.positive IS NOT NULL;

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

-- The highest whole percentage that a probability is above; -1 for 0. Rounding first is exact
-- where a ceiling is not: 0.07 * 100 is a little more than 7.
CREATE MACRO _percent_below(probability) AS
round(probability * 100)::INTEGER - (probability <= round(probability * 100) / 100)::INTEGER;
