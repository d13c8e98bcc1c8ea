-- A limit of the 95% interval of an estimate that is no proportion: the lower one at side -1, and
-- the upper at 1. With a size it is Wilson's, which the textbook's methods only use as a floor.
-- Runs of format 1 have that floor, at the normal quantile, under every method.
CREATE MACRO _limit(estimate, std_error, size, t, method, lowest, highest, side) AS CASE
    WHEN method = 'exact' OR estimate IS NULL THEN estimate
    -- A ratio is symmetric on the scale of logarithms.
    WHEN size IS NULL AND lowest = 0 AND highest IS NULL AND estimate > 0 AND method IN ('patients', 'sites')
    THEN estimate * exp(least(side * t * std_error / estimate, 700))
    ELSE _within(side * greatest(
        side * estimate,
        CASE WHEN size IS NULL OR method NOT IN ('patients', 'sites') THEN side * estimate + t * std_error END,
        side * _from_share(_wilson(_to_share(estimate, lowest, highest), size, side * CASE
            WHEN method IN ('corrected_t', 'delong', 'bootstrap') THEN _z() ELSE t
        END), lowest, highest)
    ), lowest, highest)
END;

-- Adds the 95% limits to each row of a table with the columns of _estimates, given by its name.
CREATE MACRO _with_limits(estimates) AS TABLE
WITH sized AS (
    SELECT
        e.*,
        coalesce(q.t, _z()) AS t,
        -- Few groups leave the design effect uncertain (Korn and Graubard).
        e.effective_size * CASE
            WHEN e.trials IS NOT NULL AND e.df IS NOT NULL THEN pow(_z() / q.t, 2) ELSE 1
        END AS size
    FROM query_table(estimates) e
    LEFT JOIN _t_quantiles q ON q.df = _tabled(e.df)
    WHERE _is_scored(split_part(e.metric, '@', 1))
)
SELECT * EXCLUDE (limits), limits[1] AS ci_low, limits[2] AS ci_high
FROM (
    -- One formula for both sides, as planning it takes longer than the query.
    SELECT *, list_transform([-1, 1], lambda side: CASE
        WHEN trials IS NULL THEN _limit(estimate, std_error, size, t, method, lowest, highest, side)
        ELSE (side + 1) / 2 - side * clopper_pearson_low(
            CASE side WHEN 1 THEN size - estimate * size ELSE estimate * size END, size, 0.95
        )
    END) AS limits
    FROM sized
);

-- Every estimate with its 95% interval, but for those at later horizons.
-- site: The fold of one site, or NULL for all folds together.
-- effective_size: How many independent trials the estimate is worth.
-- lowest: The least value that the metric can take.
-- highest: The greatest value that the metric can take; NULL when there is none.
CREATE VIEW _intervals AS
SELECT
    run_id, config_id, site, metric, estimate, ci_low, ci_high, method, successes, trials, std_error,
    effective_size, lowest, highest, is_main
FROM _with_limits('_estimates')
WHERE NOT contains(metric, '@');

-- One row for each metric of each complete config, with its 95% interval.
-- is_primary: False only at a horizon other than the first.
CREATE VIEW scores AS
SELECT
    k.* EXCLUDE (board_id, config_id), split_part(i.metric, '@', 1) AS metric, i.estimate, i.ci_low,
    i.ci_high, i.method, i.successes, i.trials, i.std_error, i.horizon,
    NOT contains(i.metric, '@') AS is_primary
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _with_limits('_estimates') i USING (run_id, config_id)
WHERE i.site IS NULL AND (i.horizon IS NULL OR list_contains(d.horizons, i.horizon));

-- The AUC of the risk by each horizon, and by each tenth of the longest, with its 95% interval.
-- time: The time by which the event is counted.
CREATE VIEW auc_over_time AS
SELECT k.* EXCLUDE (board_id, config_id), i.horizon AS time, i.estimate, i.ci_low, i.ci_high
FROM _keys k JOIN _with_limits('_estimates') i USING (run_id, config_id)
WHERE i.site IS NULL AND i.horizon IS NOT NULL AND split_part(i.metric, '@', 1) = 'roc_auc'
ORDER BY k.run_id, k.config_id, time;
