-- The differences in subgroup_scores between two levels of a column, or two conditions that share no
-- row. Each pair is given both ways. The confidence interval is made from the two subgroups' own
-- (Newcombe's square-and-add method), and is not adjusted for the number of pairs.
-- subgroup_a: The first subgroup.
-- subgroup_b: The second subgroup.
-- estimate_a: The metric in the first subgroup.
-- estimate_b: The metric in the second subgroup.
-- difference: The first estimate minus the second.
-- cutoff: The risk at which net_benefit is taken; NULL for the other metrics.
CREATE VIEW subgroup_differences AS
WITH disjoint AS (
    SELECT run_id, dataset, a.subgroup AS subgroup_a, b.subgroup AS subgroup_b
    FROM _subgroups a JOIN _subgroups b USING (run_id, dataset)
    WHERE a.source_column IS NOT DISTINCT FROM b.source_column AND a.subgroup <> b.subgroup
        -- The levels of one column share no row.
        AND (a.source_column IS NOT NULL OR NOT list_has_any(a.row_ids, b.row_ids))
)
SELECT
    k.* EXCLUDE (board_id, config_id), metric, a.cutoff, subgroup_a, subgroup_b, a.estimate AS estimate_a,
    b.estimate AS estimate_b, a.estimate - b.estimate AS difference,
    difference - sqrt((a.estimate - a.ci_low) ^ 2 + (b.ci_high - b.estimate) ^ 2) AS ci_low,
    difference + sqrt((a.ci_high - a.estimate) ^ 2 + (b.estimate - b.ci_low) ^ 2) AS ci_high
FROM _keys k
JOIN disjoint USING (run_id, dataset)
JOIN _with_limits('_subgroup_estimates') a USING (run_id, config_id)
JOIN _with_limits('_subgroup_estimates') b USING (run_id, config_id, metric)
WHERE a.subgroup = subgroup_a AND b.subgroup = subgroup_b;
