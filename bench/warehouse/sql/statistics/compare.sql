-- Every test of two configs, in one run or in two: FROM compare(3, 'forest', 3, 'logistic').
-- It gives rows for each board that has both, and refuses when the splits differ, or the rules by
-- which the two runs averaged over the folds. on_metric is the first run's metric unless given.
-- on_dataset and on_validation pick a board, and against_dataset takes the second config from
-- another data set with the same rows.
CREATE MACRO compare(
    first_run, first_config, second_run, second_config,
    on_metric := NULL, on_dataset := NULL, on_validation := NULL, against_dataset := NULL
) AS TABLE
WITH complete AS (
    SELECT k.*, b.splits_digest, r.metric, averaging
    FROM _keys k
    JOIN _configs c USING (run_id, board_id, config_id)
    JOIN _boards b USING (run_id, board_id)
    JOIN _runs r USING (run_id)
    JOIN _averaging USING (run_id, config_id)
    WHERE c.status = 'complete' AND k.run_id IN (first_run, second_run)
        AND k.validation = coalesce(on_validation, k.validation)
),
matched AS MATERIALIZED (
    SELECT
        'ad hoc' AS family, a.run_id AS run_a, a.config_id AS id_a, b.run_id AS run_b,
        b.config_id AS id_b, coalesce(on_metric, a.metric) AS metric,
        a.splits_digest = b.splits_digest AS same_splits, a.suite, a.dataset, a.validation, a.leaky,
        _averaged_alike(a.averaging, b.averaging) AS same_rules
    FROM complete a
    JOIN complete b ON b.dataset = coalesce(against_dataset, a.dataset) AND b.validation = a.validation
    WHERE a.run_id = first_run AND a.config = first_config
        AND b.run_id = second_run AND b.config = second_config
        AND a.dataset = coalesce(on_dataset, a.dataset)
),
chosen_pairs AS (FROM matched WHERE same_splits AND same_rules),
gathered AS (FROM _evidence('chosen_pairs')),
refusal AS (
    SELECT CASE
        WHEN count(*) = 0
        THEN 'No data set and validation design has complete results for both configs. The view configs lists them.'
        WHEN NOT bool_or(same_splits)
        THEN 'The two configs were not tested on the same splits, so they cannot be compared. Run both with the same rows, design and seed.'
        WHEN NOT bool_or(same_splits AND same_rules)
        THEN 'The two runs averaged over the folds by different rules, so equal predictions would differ. Run the earlier suite again.'
        WHEN any_value(metric) NOT IN (SELECT e.metric FROM _estimates e WHERE e.run_id = first_run)
        THEN 'There is no such metric. The view scores lists them.'
    END AS reason
    FROM matched
)
SELECT
    run_a, run_b, m.suite, m.dataset, m.validation, m.leaky, first_config AS config_a,
    second_config AS config_b, c.metric, c.test, c.is_default, c.estimate_a, c.estimate_b,
    c.difference, c.ci_low, c.ci_high, c.p_value, c.std_error, c.df, c.only_a, c.only_b
FROM _conclusions('gathered') c
JOIN matched m USING (run_a, id_a, run_b, id_b)
UNION ALL BY NAME
SELECT error(reason)::INTEGER AS run_a FROM refusal WHERE reason IS NOT NULL
ORDER BY run_a, dataset, validation, is_default DESC, test;
