-- Friedman's test of whether the mean ranks differ, corrected for ties, and Nemenyi's critical
-- difference. Both assume independent data sets, and have little power with fewer than five.
-- factor: What is ranked: config, model or resampler.
-- compared: How many configs, models or resamplers.
-- datasets: How many data sets were ranked on.
-- statistic: Friedman's chi-square. NULL when everything ties.
-- df: Its degrees of freedom.
-- p_value: The chance of ranks this uneven if nothing differs.
-- critical_difference: Two mean ranks that are further apart differ at the 5% level.
CREATE VIEW friedman AS
WITH by_name AS (
    SELECT run_id, validation, factor, datasets, name, sum(rank) AS total, sum(rank * rank) AS squares
    FROM _dataset_ranks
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
    run_id, r.suite, r.latest, validation, r.metric, factor, compared, datasets,
    (compared - 1) * between_names / nullif(within_datasets, 0) AS statistic, compared - 1 AS df,
    chi2_sf((compared - 1) * between_names / nullif(within_datasets, 0), compared - 1) AS p_value,
    normal_range_ppf(0.95, compared) * sqrt(compared * (compared + 1) / (12 * datasets))
        AS critical_difference
FROM summed JOIN runs r USING (run_id);
