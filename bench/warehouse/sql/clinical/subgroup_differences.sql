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
WITH gathered AS (
    SELECT
        s.* EXCLUDE (subgroup, definition, patients, positives, estimate, ci_low, ci_high, method, successes, trials),
        list({subgroup: subgroup, estimate: estimate, low: ci_low, high: ci_high}) AS scores
    FROM subgroup_scores s
    GROUP BY ALL
), paired AS (
    SELECT * EXCLUDE (scores), unnest(scores) AS b FROM (SELECT *, unnest(scores) AS a FROM gathered)
), disjoint AS (
    SELECT run_id, dataset, a.subgroup AS subgroup_a, b.subgroup AS subgroup_b
    FROM _subgroups a JOIN _subgroups b USING (run_id, dataset)
    WHERE a.source_column IS NOT DISTINCT FROM b.source_column AND a.subgroup <> b.subgroup
        AND NOT list_has_any(a.row_ids, b.row_ids)
)
SELECT
    p.* EXCLUDE (a, b), subgroup_a, subgroup_b, a.estimate AS estimate_a, b.estimate AS estimate_b,
    a.estimate - b.estimate AS difference,
    difference - sqrt((a.estimate - a.low) ^ 2 + (b.high - b.estimate) ^ 2) AS ci_low,
    difference + sqrt((a.high - a.estimate) ^ 2 + (b.estimate - b.low) ^ 2) AS ci_high
FROM paired p JOIN disjoint d USING (run_id, dataset)
WHERE subgroup_a = a.subgroup AND subgroup_b = b.subgroup;
