-- Tests each pair of a factor's levels, from a table like that of _ranks_by_dataset. Each pair counts
-- once in Holm's adjustment, and is then listed in both orders.
CREATE MACRO _test_pairs(ranks) AS TABLE
WITH by_dataset AS (
    -- Lists in place of a self-join let a filter on the run or the metric reach the tables.
    SELECT run_id, validation, metric, factor, direction, list({name: name, value: value} ORDER BY name) AS levels
    FROM query_table(ranks)
    GROUP BY run_id, validation, metric, factor, direction, dataset
), firsts AS (
    SELECT *, unnest(range(1, len(levels))) AS place FROM by_dataset
), paired AS (
    SELECT * EXCLUDE (levels), levels[place] AS one, unnest(levels[place + 1:]) AS other FROM firsts
), pair_differences AS (
    SELECT
        run_id, validation, metric, factor, direction, one.name AS a, other.name AS b,
        one.value - other.value AS difference
    FROM paired
), stepped AS (
    SELECT *, count(p_value) OVER (
        PARTITION BY run_id, validation, metric, factor ORDER BY p_value DESC NULLS LAST
    ) AS tests_left
    FROM _signed_rank_tests('pair_differences')
), adjusted AS (
    SELECT *, CASE WHEN p_value IS NOT NULL THEN least(1, max(tests_left * p_value) OVER (
        PARTITION BY run_id, validation, metric, factor ORDER BY p_value
    )) END AS p_holm
    FROM stepped
)
SELECT
    run_id, validation, metric, factor, [t.a, t.b][side] AS a, [t.b, t.a][side] AS b, datasets,
    [t.wins, t.losses][side] AS wins, ties, [t.losses, t.wins][side] AS losses,
    [t.mean_difference, 0 - t.mean_difference][side] AS mean_difference,
    [t.ci_low, 0 - t.ci_high][side] AS ci_low, [t.ci_high, 0 - t.ci_low][side] AS ci_high, p_value, p_holm
FROM adjusted t, (VALUES (1), (2)) orders (side);

-- Each pair of configs, and of an axis's levels, compared over a run's data sets that are not leaky
-- by Wilcoxon's signed-rank test, for every metric. A pair has a row for each order. The data sets
-- and matched cells are those of across_ranks, and the tests assume that the data sets are
-- independent.
-- factor: What is compared: config, or an axis such as model or resampler.
-- a: The first config or level.
-- b: The second config or level.
-- datasets: How many data sets were compared on.
-- wins: The data sets on which a is better than b, whichever direction is better for the metric.
-- ties: The data sets on which the two agree to nine decimals. The test drops them.
-- losses: The data sets on which a is worse than b.
-- mean_difference: The mean over data sets of a minus b. For a metric that has an ideal value, such as
--   the calibration slope, it is the difference between their distances from that value.
-- ci_low: The lower limit of the mean difference's 95% confidence interval, from the t
-- distribution.
-- ci_high: The upper confidence limit.
-- p_value: The two-sided p-value. It is exact for up to 50 differences without ties, and otherwise
-- from the normal approximation with the correction for ties. NULL when the two tie on every data
-- set.
-- p_holm: The p-value after Holm's adjustment over all pairs of this factor, for this metric.
CREATE VIEW across_comparisons AS
WITH all_ranks AS (FROM _ranks_by_dataset('_across_estimates'))
SELECT t.*, r.suite, r.latest FROM _test_pairs('all_ranks') t JOIN runs r USING (run_id);
