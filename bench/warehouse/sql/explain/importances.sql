-- One row for each feature or named group under each method: its global importance, with a 95%
-- confidence interval. Over several folds that is the corrected t interval, and never narrower than
-- the test rows alone allow. With one test set it covers only the sampling of the test rows.
-- method: shap, lime, permutation, ablation, or model for the model's own measure.
-- rank: 1 is the most important. Permutation and ablation rank groups separately from features.
-- metric: For permutation and ablation, the metric that was measured.
-- folds: The number of folds that were averaged.
CREATE VIEW importances AS
WITH averaged AS (
    SELECT
        run_id, dataset, validation, config, method, feature, any_value(members) AS members,
        sum(importance * weight) / sum(weight) AS importance, count(*) AS folds,
        var_samp(importance) AS between_folds,
        avg(std_error * std_error) / count(DISTINCT fold) AS within_folds,
        avg(direction) AS direction, avg(score_with) AS score_with,
        avg(score_without) AS score_without, sum(n_rows) / count(DISTINCT repeat) AS n_rows
    FROM _fold_importances
    GROUP BY run_id, dataset, validation, config, method, feature
),
directed AS (
    SELECT
        run_id, dataset, validation, config, method, feature,
        CASE WHEN min(class) = 1 THEN _weighted_correlation(value, ordered_value, weight) END AS direction
    FROM _effects
    GROUP BY run_id, dataset, validation, config, method, feature
),
spread AS (
    SELECT
        a.* REPLACE (coalesce(a.direction, d.direction) AS direction),
        greatest(
            q.t * sqrt(greatest(a.between_folds * (1 / a.folds + b.test_to_train), a.within_folds)),
            -- A metric that moves in steps can stand still by luck: the rule of three.
            CASE WHEN r.metric IN (SELECT metric FROM _metrics WHERE reads <> 'values') THEN 3 / a.n_rows END
        ) AS margin,
        CASE WHEN a.method IN ('permutation', 'ablation') THEN r.metric END AS metric
    FROM averaged a
    LEFT JOIN directed d USING (run_id, dataset, validation, config, method, feature)
    JOIN _boards b USING (run_id, dataset, validation)
    JOIN _runs r USING (run_id)
    LEFT JOIN _t_quantiles q ON q.df = _tabled(least(b.df, nullif(a.folds - 1, 0)))
)
SELECT
    k.* EXCLUDE (board_id, config_id), s.method, s.feature, s.members IS NOT NULL AS is_group,
    rank() OVER (
        PARTITION BY
            run_id, k.suite, k.latest, dataset, validation, config, s.method,
            s.members IS NULL OR s.metric IS NULL
        ORDER BY round(s.importance, 12) DESC
    ) AS rank,
    s.importance,
    CASE WHEN s.metric IS NULL AND s.margin > s.importance THEN 0 ELSE s.importance - s.margin END
        AS ci_low,
    s.importance + s.margin AS ci_high, s.direction, s.metric, s.score_with, s.score_without,
    s.folds, s.members
FROM _keys k
JOIN spread s USING (run_id, dataset, validation, config);
