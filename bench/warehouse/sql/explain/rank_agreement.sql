-- How alike two rankings of the features are: two methods on one config, or one method on two
-- configs. Each pair appears in both orders, so that a filter on one side finds all its pairs.
-- Models' own measures are paired only where just the model or just the resampler differs.
-- differs: method, model or resampler when only that differs; else config.
-- method_a: The first ranking's method.
-- method_b: The second ranking's method.
-- model_a: The first config's model.
-- model_b: The second config's model.
-- resampler_a: The first config's resampler.
-- resampler_b: The second config's resampler.
-- spearman: Spearman's correlation of the importances. NULL when one side is constant.
-- top_five_shared: How many features are among the first five of both, and above zero.
-- n_features: The features that both rank.
CREATE VIEW rank_agreement AS
WITH ranked AS (
    SELECT
        run_id, suite, latest, dataset, validation, leaky, config, method, model, resampler,
        [imputer, outliers, scaler, selector, calibration, threshold] AS other_axes, feature,
        round(importance, 12) AS importance, rank <= 5 AND importance > 0 AS is_top
    FROM importances
    WHERE NOT is_group
),
pairs AS (
    SELECT
        run_id, suite, latest, dataset, validation, leaky,
        CASE
            WHEN a.config = b.config THEN 'method'
            WHEN a.other_axes <> b.other_axes THEN 'config'
            WHEN a.resampler = b.resampler THEN 'model'
            WHEN a.model = b.model THEN 'resampler'
            ELSE 'config'
        END AS differs,
        a.config AS config_a, b.config AS config_b, a.method AS method_a, b.method AS method_b,
        a.model AS model_a, b.model AS model_b, a.resampler AS resampler_a,
        b.resampler AS resampler_b, a.importance AS first, b.importance AS second,
        a.is_top AND b.is_top AS is_shared
    FROM ranked a JOIN ranked b USING (run_id, suite, latest, dataset, validation, leaky, feature)
    WHERE (a.config = b.config) <> (a.method = b.method)
),
-- Ranked again within the pair, as a method may cover only some features. Ties share a mean rank.
placed AS (
    SELECT
        * EXCLUDE (first, second),
        rank() OVER (pair ORDER BY first) + count(*) OVER (pair ORDER BY first) AS place_a,
        rank() OVER (pair ORDER BY second) + count(*) OVER (pair ORDER BY second) AS place_b
    FROM pairs
    WHERE differs <> 'config' OR method_a <> 'model'
    WINDOW pair AS (
        PARTITION BY
            run_id, suite, latest, dataset, validation, differs, config_a, config_b, method_a,
            method_b
    )
)
SELECT
    * EXCLUDE (place_a, place_b, is_shared), _defined(corr(place_a, place_b)) AS spearman,
    count(*) FILTER (is_shared) AS top_five_shared, count(*) AS n_features
FROM placed
GROUP BY ALL;
