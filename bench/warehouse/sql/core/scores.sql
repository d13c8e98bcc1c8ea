-- A limit of the 95% confidence interval: the lower one at side -1, and the upper at 1. It is stored
-- with the estimate, except that a proportion's is Clopper and Pearson's at its effective size.
CREATE MACRO _limit(stored, estimate, effective_size, side) AS coalesce(
    stored,
    (side + 1) / 2 - side * clopper_pearson_low(
        ((side + 1) / 2 - side * estimate) * effective_size, effective_size, 0.95
    )
);

-- Adds the 95% confidence limits to a table of estimates, given by its name. exact_low and
-- exact_high are Clopper and Pearson's limits of the counts as they are.
CREATE MACRO _with_limits(estimates) AS TABLE
SELECT * EXCLUDE (limits, exact) REPLACE (limits[1] AS ci_low, limits[2] AS ci_high), exact[1] AS exact_low, exact[2] AS exact_high
FROM (
    -- One formula for both sides, as planning it takes longer than the query.
    SELECT
        *,
        list_transform(
            [-1, 1], lambda side: _limit(CASE side WHEN 1 THEN ci_high ELSE ci_low END, estimate, effective_size, side)
        ) AS limits,
        list_transform([-1, 1], lambda side: _limit(NULL, successes / nullif(trials, 0), trials, side)) AS exact
    FROM query_table(estimates)
);

-- Every estimate that the views show, with its 95% confidence interval.
-- metric: Its name. At any time but the first horizon, @ and that time follow.
-- site: The fold of one site, or NULL for all folds together.
-- effective_size: The effective sample size: the number of independent trials with the same
-- variance.
-- lowest: The lowest value that the metric can take.
-- highest: The highest value that the metric can take; NULL when there is none.
CREATE VIEW _all_intervals AS
SELECT
    run_id, config_id, site, metric, estimate, ci_low, ci_high, method, successes, trials, std_error,
    effective_size, lowest, highest, is_main, horizon, exact_low, exact_high
FROM _with_limits('_estimates')
WHERE _is_scored(split_part(metric, '@', 1));

-- The same, without those at later horizons.
-- site: The fold of one site, or NULL for all folds together.
-- effective_size: The effective sample size: the number of independent trials with the same
-- variance.
-- lowest: The lowest value that the metric can take.
-- highest: The highest value that the metric can take; NULL when there is none.
CREATE VIEW _intervals AS FROM _all_intervals WHERE NOT contains(metric, '@');

-- One row for each metric of each complete config, with its 95% confidence interval.
-- is_primary: False only at a horizon other than the first.
CREATE VIEW scores AS
SELECT
    k.* EXCLUDE (board_id, config_id), split_part(i.metric, '@', 1) AS metric, i.estimate, i.ci_low,
    i.ci_high, i.method, i.successes, i.trials, i.std_error, i.horizon,
    NOT contains(i.metric, '@') AS is_primary, i.exact_low, i.exact_high
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _all_intervals i USING (run_id, config_id)
WHERE i.site IS NULL AND (i.horizon IS NULL OR list_contains(d.horizons, i.horizon));

-- The AUC of the risk by each horizon, and by each tenth of the longest, with its 95% confidence interval.
-- time: The time by which the event is counted.
CREATE VIEW auc_over_time AS
SELECT k.* EXCLUDE (board_id, config_id), e.horizon AS time, e.estimate, e.ci_low, e.ci_high
FROM _keys k JOIN _estimates e USING (run_id, config_id)
WHERE e.site IS NULL AND e.horizon IS NOT NULL AND split_part(e.metric, '@', 1) = 'roc_auc'
ORDER BY k.run_id, k.config_id, time;
