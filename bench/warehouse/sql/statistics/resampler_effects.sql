-- What each resampler does, against the configs that differ only in having none. The paired
-- differences are averaged over those configs, and then tested. A gain in sensitivity
-- without one in matched_specificity means that the resampler has only moved the threshold.
-- metric: A metric of scores; matched_specificity, which is the specificity at the run's
--   matched_sensitivity; or calibration_bias, the mean predicted risk minus the observed rate.
-- aspect: discrimination, calibration, matched or threshold.
-- pairs: How many pairs of configs were averaged.
-- without_resampler: The mean estimate of the configs without a resampler.
-- with_resampler: The mean estimate of their partners.
-- difference: With the resampler minus without.
-- test: The default test, or bootstrap on a single test set.
-- p_value: The two-sided p-value, not adjusted. NULL when the resampler changed nothing.
CREATE VIEW resampler_effects AS
WITH aspects (metric, aspect) AS (
    VALUES
        ('roc_auc', 'discrimination'), ('average_precision', 'discrimination'),
        ('brier', 'calibration'), ('log_loss', 'calibration'), ('calibration_bias', 'calibration'),
        ('matched_specificity', 'matched'), ('sensitivity', 'threshold'),
        ('specificity', 'threshold'), ('accuracy', 'threshold'),
        ('balanced_accuracy', 'threshold'), ('f1', 'threshold')
),
paired AS (
    SELECT
        run_id, board_id, treated.resampler, a.metric, a.estimate AS with_resampler,
        b.estimate AS without_resampler, generate_subscripts(coalesce(a.influences, a.replicates), 1) AS replicate,
        unnest(coalesce(a.influences, a.replicates)) - unnest(coalesce(b.influences, b.replicates)) AS gap
    FROM _configs treated
    JOIN _configs plain
        USING (run_id, board_id, imputer, outliers, scaler, selector, model, calibration, threshold)
    JOIN _estimates a USING (run_id)
    JOIN _estimates b USING (run_id, metric)
    WHERE treated.resampler <> 'none' AND plain.resampler = 'none' AND plain.config <> 'baseline'
        AND a.config_id = treated.config_id AND b.config_id = plain.config_id
        AND a.site IS NULL AND b.site IS NULL AND a.estimate + b.estimate IS NOT NULL
        AND a.metric IN (SELECT metric FROM aspects)
),
by_replicate AS (
    SELECT
        run_id, board_id, resampler, metric, replicate, count(*) AS pairs, avg(gap) AS gap,
        avg(with_resampler) AS with_resampler, avg(without_resampler) AS without_resampler
    FROM paired
    GROUP BY ALL
),
summed AS (
    SELECT
        run_id, board_id, resampler, metric, max(pairs) AS pairs, count(gap) AS n, avg(gap) AS mean,
        var_samp(gap) AS variance, sqrt(sum(gap * gap)) AS distance,
        max(with_resampler) AS with_resampler,
        max(without_resampler) AS without_resampler
    FROM by_replicate
    GROUP BY ALL
),
gathered AS (
    SELECT
        s.*, _default_test(b.method, b.test_to_train) AS test,
        CASE WHEN test = 'corrected_t' THEN mean ELSE with_resampler - without_resampler END AS difference,
        CASE
            WHEN test IN ('corrected_t', 'bootstrap') THEN _replicate_error(variance, n, b.test_to_train)
            WHEN distance > 1e-7 THEN distance
        END AS std_error,
        CASE WHEN b.method = 'single' THEN b.method_df ELSE coalesce(b.method_df, least(b.df, n - 1)) END AS df
    FROM summed s JOIN _boards b USING (run_id, board_id)
)
SELECT
    k.* EXCLUDE (board_id), c.resampler, aspects.aspect, metric, c.pairs, c.without_resampler,
    c.with_resampler, c.difference, c.ci_low, c.ci_high, c.p_value, c.test
FROM _board_keys k JOIN _conclusions('gathered') c USING (run_id, board_id) JOIN aspects USING (metric);
