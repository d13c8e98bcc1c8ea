-- SHAP values and LIME weights averaged for each explained class: over all rows, where actual is
-- NULL, and over the rows of each true class. The means use any sampling weights.
-- method: shap or lime.
-- class: The class whose probability is explained: the positive one, or each of three or more.
-- actual: The true class of the rows that were averaged; NULL for all rows.
-- rank: 1 is the most important.
-- importance: The mean absolute value.
-- mean_value: The mean of the values, with their signs.
-- n_rows: The explained rows that were averaged.
CREATE VIEW class_importances AS
WITH averaged AS (
    SELECT
        run_id, dataset, validation, config, method, class, actual, feature,
        weighted_avg(abs(value), weight) AS importance, weighted_avg(value, weight) AS mean_value,
        _weighted_correlation(value, ordered_value, weight) AS direction, count(*) AS n_rows
    FROM _effects
    GROUP BY run_id, dataset, validation, config, method, class, feature, ROLLUP (actual)
)
SELECT
    k.* EXCLUDE (board_id, config_id), a.method, d.classes[a.class + 1] AS class,
    d.classes[a.actual + 1] AS actual, a.feature,
    rank() OVER (
        PARTITION BY
            run_id, k.suite, k.latest, dataset, validation, config, a.method, a.class, a.actual
        ORDER BY round(a.importance, 12) DESC
    ) AS rank,
    a.importance, a.mean_value, a.direction, a.n_rows
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN averaged a USING (run_id, dataset, validation, config);
