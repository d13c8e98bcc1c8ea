-- Each estimate that can be compared across data sets: those of every config on those that are not
-- leaky.
-- direction: 1 where a higher value is better, and -1 where a lower one is.
-- value: The estimate. For a metric that has an ideal value, such as the calibration slope, it is the
--   distance from that value.
CREATE VIEW _across_estimates AS
SELECT
    run_id, b.validation, e.metric, dataset, b.splits_digest, config_id, c.config, c.imputer,
    c.outliers, c.scaler, c.selector, c.resampler, c.model, c.calibration, c.threshold, e.is_main,
    CASE m.best WHEN 'highest' THEN 1 ELSE -1 END AS direction,
    coalesce(abs(e.estimate - try_cast(m.best AS DOUBLE)), e.estimate) AS value
FROM _estimates e
JOIN _configs c USING (run_id, config_id)
JOIN _boards b USING (run_id, board_id)
JOIN _datasets d USING (run_id, dataset)
JOIN _run_metrics m USING (run_id, outcome, metric)
WHERE NOT d.leaky AND e.site IS NULL AND e.estimate IS NOT NULL AND m.shown <> 'nowhere';

-- Repeats each row of a table like _across_estimates for each factor: the config itself, and each
-- axis. name is the factor's level, and cell holds the levels of all other axes.
CREATE MACRO _by_factor(estimates) AS TABLE
SELECT
    run_id, validation, metric, factor, dataset, splits_digest, config_id, direction, value,
    coalesce(steps[axis], config) AS name,
    CASE WHEN axis > 0 THEN steps[:axis - 1] || steps[axis + 1:] ELSE [] END AS cell
FROM (
    SELECT *, [imputer, outliers, scaler, selector, resampler, model, calibration, threshold] AS steps
    FROM query_table(estimates)
), (
    VALUES
        (0, 'config'), (1, 'imputer'), (2, 'outliers'), (3, 'scaler'), (4, 'selector'),
        (5, 'resampler'), (6, 'model'), (7, 'calibration'), (8, 'threshold')
) factors (axis, factor);

-- Ranks the levels of each factor on each data set, from a table like _across_estimates. A level's
-- value is its mean over the matched cells, which are those that every level has. A config that lacks
-- a score on over a quarter of the data sets is left out, and the rest are ranked on the data sets
-- that they share. The baseline is left out too: always last, it would make any test pass.
CREATE MACRO _ranks_by_dataset(estimates_to_rank) AS TABLE
WITH on_most AS (
    FROM query_table(estimates_to_rank)
    WHERE config <> 'baseline'
    QUALIFY count(*) OVER (PARTITION BY run_id, validation, metric, config)
        >= 0.75 * count(DISTINCT dataset) OVER (PARTITION BY run_id, validation, metric)
), on_shared AS (
    FROM on_most
    QUALIFY count(*) OVER (PARTITION BY run_id, validation, metric, dataset)
        = count(DISTINCT config) OVER (PARTITION BY run_id, validation, metric)
), varied AS (
    SELECT *, count(DISTINCT name) OVER (PARTITION BY run_id, validation, metric, factor) AS levels
    FROM _by_factor('on_shared')
    QUALIFY levels > 1
), matched AS (
    FROM varied
    QUALIFY count(*) OVER (PARTITION BY run_id, validation, metric, factor, dataset, cell) = levels
), averaged AS (
    SELECT
        run_id, validation, metric, factor, dataset, name, direction, avg(value) AS value,
        round(direction * avg(value), 9) AS score, list(config_id) AS config_ids
    FROM matched
    GROUP BY run_id, validation, metric, factor, dataset, name, direction
)
SELECT
    *, count(*) OVER (PARTITION BY run_id, validation, metric, factor, name) AS datasets,
    (rank() OVER on_dataset + count(*) OVER on_dataset) / 2 AS rank
FROM averaged
WINDOW on_dataset AS (PARTITION BY run_id, validation, metric, factor, dataset ORDER BY score DESC)
QUALIFY datasets > 1;
