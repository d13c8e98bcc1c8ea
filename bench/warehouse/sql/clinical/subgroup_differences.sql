-- The rows of subgroup_differences, from the name of a table with one board's rows of subgroup_scores.
CREATE MACRO _subgroup_differences(table_of_scores, of_run, of_dataset) AS TABLE
WITH disjoint AS (
    SELECT a.subgroup AS subgroup_a, b.subgroup AS subgroup_b
    FROM _subgroups a JOIN _subgroups b USING (run_id, dataset)
    WHERE a.run_id = of_run AND a.dataset = of_dataset
        AND a.source_column IS NOT DISTINCT FROM b.source_column AND a.subgroup <> b.subgroup
        AND NOT list_has_any(a.row_ids, b.row_ids)
)
SELECT
    a.config, a.metric, a.cutoff, subgroup_a, subgroup_b, a.estimate AS estimate_a, b.estimate AS estimate_b,
    a.estimate - b.estimate AS difference,
    difference - sqrt((a.estimate - a.ci_low) ^ 2 + (b.ci_high - b.estimate) ^ 2) AS ci_low,
    difference + sqrt((a.ci_high - a.estimate) ^ 2 + (b.estimate - b.ci_low) ^ 2) AS ci_high
FROM disjoint
JOIN query_table(table_of_scores) a ON a.subgroup = subgroup_a
JOIN query_table(table_of_scores) b ON b.subgroup = subgroup_b AND b.metric = a.metric AND b.config = a.config;

-- The differences in subgroup_scores between two levels of a column, or two conditions that share no
-- row. Each pair is given both ways. The interval is made from the two subgroups' own (Newcombe's
-- square-and-add method), and is not adjusted for the number of pairs.
-- subgroup_a: The first subgroup.
-- subgroup_b: The second subgroup.
-- estimate_a: The metric in the first.
-- estimate_b: The metric in the second.
-- difference: The first less the second.
-- cutoff: The risk at which net_benefit is taken; NULL for the other metrics.
CREATE VIEW subgroup_differences AS
SELECT k.* EXCLUDE (board_id, config_id, facts), compared.* EXCLUDE (config)
FROM _subgroup_keys k, LATERAL (
    WITH scored AS MATERIALIZED (
        SELECT *, '' AS config FROM _subgroup_scores(k.run_id, k.config_id, k.dataset, k.facts)
    )
    FROM _subgroup_differences('scored', k.run_id, k.dataset)
) compared;
