-- Friedman's test, corrected for ties, from a table of each level's rank on each data set.
CREATE MACRO _friedman_tests(ranks) AS TABLE
WITH by_name AS (
    SELECT run_id, validation, factor, datasets, name, sum(rank) AS total, sum(rank * rank) AS squares
    FROM query_table(ranks)
    GROUP BY ALL
),
summed AS (
    SELECT
        run_id, validation, factor, datasets, count(*) AS compared,
        var_pop(total) * count(*) AS between_names,
        sum(squares) - datasets * count(*) * pow(count(*) + 1, 2) / 4 AS within_datasets
    FROM by_name
    GROUP BY run_id, validation, factor, datasets
)
SELECT
    run_id, validation, factor, compared, datasets,
    (compared - 1) * between_names / nullif(within_datasets, 0) AS statistic, compared - 1 AS df,
    chi2_sf((compared - 1) * between_names / nullif(within_datasets, 0), compared - 1) AS p_value
FROM summed;

-- Nemenyi's critical difference between mean ranks, at the 5% level.
CREATE MACRO _critical_difference(compared, datasets) AS
normal_range_ppf(0.95, compared) * sqrt(compared * (compared + 1) / (12 * datasets));

-- Friedman's test of whether the mean ranks differ, corrected for ties, and Nemenyi's critical
-- difference. Both assume independent data sets, and have little power with fewer than five.
-- factor: What is ranked: config, model or resampler.
-- compared: How many configs, models or resamplers.
-- datasets: How many data sets were ranked on.
-- statistic: Friedman's chi-square. NULL when everything ties.
-- df: Its degrees of freedom.
-- p_value: The p-value of Friedman's test.
-- critical_difference: Two mean ranks that are further apart differ at the 5% level.
CREATE VIEW friedman AS
SELECT
    run_id, r.suite, r.latest, validation, r.metric, factor, compared, datasets, statistic, df, p_value,
    _critical_difference(compared, datasets) AS critical_difference
FROM _friedman_tests('_dataset_ranks') JOIN runs r USING (run_id);
