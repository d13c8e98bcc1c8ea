-- The mean rank over a run's data sets that are not leaky of each config, and of each level of
-- every axis that varies, for every metric. It follows the rules of mean_ranks. A metric that has
-- an ideal value, such as the calibration slope, ranks by the distance from it.
-- factor: What is ranked: config, or an axis such as model or resampler.
-- name: The config, or the level of that axis.
-- mean_rank: 1 is the best.
-- datasets: How many data sets were ranked on.
CREATE VIEW across_ranks AS
SELECT
    run_id, r.suite, r.latest, d.validation, d.metric, d.factor, d.name, avg(d.rank) AS mean_rank,
    d.datasets
FROM _ranks_by_dataset('_across_estimates') d JOIN runs r USING (run_id)
GROUP BY ALL;
