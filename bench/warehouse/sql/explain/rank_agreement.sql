-- How alike two rankings of the features are: two methods on one config, or one method on two
-- configs. Each pair appears in both orders, so that a filter on one side finds all its pairs.
-- Models' own measures are paired only where just the model or just the resampler differs.
-- differs: method, model or resampler when only that differs; otherwise config.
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
        round(importance, 12) AS importance, rank <= 5 AND importance > 0 AS is_top,
        bit_xor(md5_number(feature)) OVER (
            PARTITION BY run_id, suite, latest, dataset, validation, config, method
        ) AS own_set
    FROM importances
    WHERE NOT is_group
),
-- A ranking may cover only some features, and a pair is ranked again on those that both cover.
-- That is done once for each set of features that a partner can have, as pairs are far more.
feature_sets AS (
    SELECT DISTINCT
        run_id, dataset, validation, feature, own_set AS other_set,
        CASE WHEN method = 'model' THEN other_axes END AS only_for
    FROM ranked
),
shared AS (
    SELECT DISTINCT r.*, s.other_set
    FROM ranked r JOIN feature_sets s USING (run_id, dataset, validation, feature)
    WHERE s.only_for IS NULL OR s.only_for = r.other_axes
),
-- Twice the rank's distance from the mean rank. Ties share a mean rank.
centred AS (
    SELECT
        * EXCLUDE (importance),
        rank() OVER (ranking ORDER BY importance) - rank() OVER (ranking ORDER BY importance DESC)
            AS place
    FROM shared
    WINDOW ranking AS (
        PARTITION BY run_id, suite, latest, dataset, validation, config, method, other_set
    )
),
vectors AS (
    SELECT
        * EXCLUDE (feature, place, is_top), list(place::DOUBLE ORDER BY feature) AS places,
        list(is_top::DOUBLE ORDER BY feature) AS tops, sum(place * place)::DOUBLE AS squares
    FROM centred
    GROUP BY ALL
)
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
    a.model AS model_a, b.model AS model_b, a.resampler AS resampler_a, b.resampler AS resampler_b,
    list_inner_product(a.places, b.places) / nullif(sqrt(a.squares * b.squares), 0) AS spearman,
    list_inner_product(a.tops, b.tops)::BIGINT AS top_five_shared, len(a.places) AS n_features
FROM vectors a JOIN vectors b USING (run_id, suite, latest, dataset, validation, leaky)
WHERE a.own_set = b.other_set AND a.other_set = b.own_set
    AND (a.config = b.config) <> (a.method = b.method) AND (differs <> 'config' OR a.method <> 'model');
