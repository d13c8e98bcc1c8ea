-- The difference between two configs, or two levels of an axis, on each data set that is not leaky
-- and where both have a score from the same splits. For an axis it is the mean over the cells that
-- the two share.
CREATE MACRO _differences_by_dataset(first_run, first_name, second_run, second_name, of_metric, of_factor)
AS TABLE
WITH candidates AS (
    FROM _across_estimates WHERE run_id IN (first_run, second_run) AND metric = of_metric
        AND (config <> 'baseline' OR of_factor IN ('config', 'model'))
), of_one_factor AS (
    FROM _by_factor('candidates') JOIN _averaging USING (run_id, config_id) WHERE factor = of_factor
)
SELECT
    one.run_id, validation, metric, factor, one.name AS a, other.name AS b, dataset, one.direction,
    avg(one.value - other.value) AS difference
FROM of_one_factor one JOIN of_one_factor other USING (validation, metric, factor, dataset, splits_digest, cell)
WHERE one.run_id = first_run AND one.name = first_name AND other.run_id = second_run AND other.name = second_name
    AND _averaged_alike(one.averaging, other.averaging)
GROUP BY ALL;

-- One test of two configs over all the data sets that they share, in one run or in two:
-- FROM compare_across(4, 'mine', 3, 'mine'). Data sets whose rows, splits or rules of averaging differ
-- between the runs are left out. on_metric is the first run's metric unless given, and by_axis compares two levels of
-- that axis instead. It has a row for each validation design, with columns as in across_comparisons.
-- Its rank_biserial is the test's effect size, from -1 when b is always better to 1 when a is.
CREATE MACRO compare_across(first_run, first_name, second_run, second_name, on_metric := NULL, by_axis := 'config')
AS TABLE
WITH shared_differences AS (
    FROM _differences_by_dataset(
        first_run, first_name, second_run, second_name,
        coalesce(on_metric, (SELECT r.metric FROM _runs r WHERE r.run_id = first_run)), by_axis
    )
)
SELECT run_id AS run_a, second_run AS run_b, * EXCLUDE (run_id)
FROM _signed_rank_tests('shared_differences')
ORDER BY validation;
