-- The exact distribution of Wilcoxon's signed-rank statistic, for up to 50 differences without ties.
-- n: The number of differences.
-- probabilities: The probability of each sum of the positive ranks, from 0 up.
CREATE TABLE _signed_rank_distributions AS
WITH RECURSIVE each_size AS (
    SELECT 0 AS n, [1.0]::DOUBLE[] AS probabilities
    UNION ALL
    -- The next rank either adds to the sum or does not, with equal probability.
    SELECT n + 1, list_transform(
        list_zip(list_resize([]::DOUBLE[], n + 1) || probabilities, probabilities),
        lambda ways: (coalesce(ways[1], 0) + coalesce(ways[2], 0)) / 2
    )
    FROM each_size
    WHERE n < 50
)
FROM each_size WHERE n > 0;

-- Wins, ties and losses, the mean difference with its t interval, and Wilcoxon's two-sided signed-rank
-- test. It takes a table of run_id, validation, metric, factor, a, b, direction and difference, with a
-- row for each data set. The test drops zero differences. It is exact for up to 50 differences
-- without ties, and otherwise uses the normal approximation with the correction for ties.
CREATE MACRO _signed_rank_tests(differences) AS TABLE
WITH ordered AS (
    SELECT
        run_id, validation, metric, factor, a, b, difference, direction * round(difference, 9) AS gain,
        rank() OVER by_size AS first_rank, count(*) OVER by_size AS last_rank
    FROM query_table(differences)
    WINDOW by_size AS (
        PARTITION BY run_id, validation, metric, factor, a, b ORDER BY abs(round(difference, 9))
    )
), summed AS (
    SELECT
        run_id, validation, metric, factor, a, b, count(*) AS datasets,
        count(*) FILTER (gain > 0) AS wins, count(*) FILTER (gain = 0) AS ties,
        count(*) FILTER (gain < 0) AS losses, avg(difference) AS mean_difference,
        stddev_samp(difference) / sqrt(count(*)) AS std_error,
        sum(sign(gain) * (first_rank + last_rank) / 2) AS signed_ranks,
        sum(pow(last_rank - first_rank + 1, 2) - 1) FILTER (gain <> 0) AS tie_correction
    FROM ordered
    GROUP BY run_id, validation, metric, factor, a, b
), statistics AS (
    -- The zeros took the lowest ranks, so every other rank is too high by their number.
    SELECT
        *, wins + losses AS n, signed_ranks - ties * (wins - losses) AS balance, abs(balance) / 2 AS from_mean,
        n * (n + 1) * (2 * n + 1) / 24 - tie_correction / 48 AS variance
    FROM summed
)
SELECT
    run_id, validation, metric, factor, a, b, datasets, wins, ties, losses, mean_difference,
    mean_difference - q.t * std_error AS ci_low, mean_difference + q.t * std_error AS ci_high,
    CASE
        WHEN tie_correction = 0 AND exact.n IS NOT NULL
        THEN least(1, 2 * list_sum(exact.probabilities[:(s.n * (s.n + 1) / 4 - from_mean)::INTEGER + 1]))
        ELSE chi2_sf(from_mean * from_mean / variance, 1)
    END AS p_value,
    balance / nullif(s.n * (s.n + 1) / 2, 0) AS rank_biserial
FROM statistics s
LEFT JOIN _signed_rank_distributions exact ON exact.n = s.n
LEFT JOIN _t_quantiles q ON q.df = _tabled(datasets - 1);
