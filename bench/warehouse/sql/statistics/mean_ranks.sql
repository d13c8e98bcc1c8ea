-- The rank of each config, model and resampler on each data set.
-- factor: What is ranked: config, model or resampler.
-- name: The config, model or resampler.
-- score: Its mean estimate over the matched cells, with its sign changed where lower is better.
-- rank: 1 is the best, and ties share the mean of their ranks.
-- datasets: How many data sets were ranked on.
CREATE TABLE _dataset_ranks (
    run_id INTEGER, validation VARCHAR, dataset VARCHAR, datasets BIGINT, factor VARCHAR, name VARCHAR,
    score DOUBLE, rank DOUBLE
);

-- A run's rows of _dataset_ranks.
CREATE MACRO _ranks_to_store(this_run) AS TABLE
WITH main_estimates AS (FROM _across_estimates WHERE run_id = this_run AND is_main)
SELECT run_id, validation, dataset, datasets, factor, name, score, rank
FROM _ranks_by_dataset('main_estimates')
WHERE factor IN ('config', 'model', 'resampler');

-- The mean rank of each config, model and resampler over a run's data sets that are not leaky, on
-- the suite's metric. It needs two data sets or more. Models and resamplers are compared on
-- matched cells: the same data sets, and the same values of every other axis. The baseline is left
-- out, and so is a config that lacks a score on over a quarter of the data sets. The rest are
-- ranked on those they share.
-- factor: What is ranked: config, model or resampler.
-- name: The config, model or resampler.
-- mean_rank: 1 is the best.
-- datasets: How many data sets were ranked on.
CREATE VIEW mean_ranks AS
SELECT
    run_id, r.suite, r.latest, d.validation, r.metric, d.factor, d.name, avg(d.rank) AS mean_rank,
    d.datasets
FROM _dataset_ranks d JOIN runs r USING (run_id)
GROUP BY ALL;
