-- The rank of each config, model and resampler on each honest data set. Only configs that are
-- ranked on all of them count. The baseline is left out: always last, it would make any test pass.
-- factor: What is ranked: config, model or resampler.
-- name: The config, model or resampler.
-- score: The mean estimate of its configs, with its sign changed where lower is better.
-- rank: 1 is the best, and ties share the mean of their ranks.
-- datasets: How many data sets were ranked on.
CREATE VIEW _dataset_ranks AS
WITH honest AS (
    SELECT
        k.run_id, k.validation, k.dataset, k.config, k.model, k.resampler,
        CASE WHEN r.lower_is_better THEN -e.estimate ELSE e.estimate END AS score,
        count(DISTINCT k.dataset) OVER (PARTITION BY k.run_id, k.validation) AS datasets,
        count(*) OVER (PARTITION BY k.run_id, k.validation, k.config) AS ranked_on
    FROM _keys k JOIN _runs r USING (run_id) JOIN _estimates e USING (run_id, config_id)
    WHERE r.status = 'finished' AND NOT k.leaky AND k.config <> 'baseline'
        AND e.is_main AND e.site IS NULL AND e.estimate IS NOT NULL
),
named AS (
    SELECT
        run_id, validation, dataset, datasets, score,
        unnest(['config', 'model', 'resampler']) AS factor, unnest([config, model, resampler]) AS name
    FROM honest
    WHERE datasets > 1 AND ranked_on = datasets
),
averaged AS (
    SELECT run_id, validation, dataset, datasets, factor, name, round(avg(score), 9) AS score
    FROM named
    GROUP BY ALL
)
SELECT
    *,
    rank() OVER (PARTITION BY run_id, validation, dataset, factor ORDER BY score DESC)
        + (count(*) OVER (PARTITION BY run_id, validation, dataset, factor, score) - 1) / 2 AS rank
FROM averaged
QUALIFY count(*) OVER (PARTITION BY run_id, validation, dataset, factor) > 1;

-- The mean rank of each config, model and resampler over a run's honest data sets, on the suite's
-- metric. It needs two data sets or more, and leaves out the baseline.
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
