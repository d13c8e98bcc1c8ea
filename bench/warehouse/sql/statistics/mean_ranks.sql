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

-- A run's rows of _dataset_ranks. A config that lacks a score on over a quarter of the honest data
-- sets is left out, and the rest are ranked on the data sets that they share. The baseline is left
-- out too: always last, it would make any test pass.
CREATE MACRO _ranks_to_store(this_run) AS TABLE
WITH scored AS (
    SELECT k.*, CASE WHEN r.lower_is_better THEN -e.estimate ELSE e.estimate END AS score
    FROM _keys k JOIN _runs r USING (run_id) JOIN _estimates e USING (run_id, config_id)
    WHERE run_id = this_run AND NOT k.leaky AND k.config <> 'baseline'
        AND e.is_main AND e.site IS NULL AND e.estimate IS NOT NULL
), on_most AS (
    FROM scored
    QUALIFY count(*) OVER (PARTITION BY validation, config)
        >= 0.75 * count(DISTINCT dataset) OVER (PARTITION BY validation)
), on_shared AS (
    FROM on_most
    QUALIFY count(*) OVER (PARTITION BY validation, dataset) = count(DISTINCT config) OVER (PARTITION BY validation)
), levels AS (
    -- A cell is a data set with one value of every other axis.
    SELECT
        run_id, validation, dataset, score, unnest(['config', 'model', 'resampler']) AS factor,
        unnest([config, model, resampler]) AS name,
        CASE WHEN factor <> 'config' THEN [
            imputer, outliers, scaler, selector, calibration, threshold,
            CASE factor WHEN 'model' THEN resampler ELSE model END
        ] END AS cell
    FROM on_shared
), matched AS (
    FROM levels
    QUALIFY count(*) OVER (PARTITION BY validation, factor, dataset, cell)
        = count(DISTINCT name) OVER (PARTITION BY validation, factor)
), averaged AS (
    SELECT run_id, validation, dataset, factor, name, round(avg(score), 9) AS score FROM matched GROUP BY ALL
)
SELECT
    *, count(*) OVER (PARTITION BY validation, factor, name) AS datasets,
    rank() OVER (PARTITION BY validation, dataset, factor ORDER BY score DESC)
        + (count(*) OVER (PARTITION BY validation, dataset, factor, score) - 1) / 2 AS rank
FROM averaged
QUALIFY datasets > 1 AND count(*) OVER (PARTITION BY validation, dataset, factor) > 1;

-- The mean rank of each config, model and resampler over a run's honest data sets, on the suite's
-- metric. It needs two data sets or more. Models and resamplers are compared on matched cells: the
-- same data sets, and the same values of every other axis. The baseline is left out, and so is a
-- config that lacks a score on over a quarter of the data sets. The rest are ranked on those they share.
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
