-- Each feature's importance in each fold, under every method.
-- method: shap, lime, permutation, ablation or model.
-- weight: What the fold counts for in the mean: the total weight of its explained rows for SHAP and LIME, else 1.
-- n_rows: For permutation and ablation, the test rows that were scored.
-- std_error: The standard error of the importance, from the fold's own rows.
CREATE VIEW _fold_importances AS
WITH by_row AS (
    SELECT
        run_id, dataset, validation, config, method, repeat, fold, feature, members, row_id,
        weight AS row_weight, avg(abs(value)) AS size
    FROM _effects
    GROUP BY ALL
),
centred AS (
    SELECT *, sum(size * row_weight) OVER of_fold / sum(row_weight) OVER of_fold AS mean_size
    FROM by_row
    WINDOW of_fold AS (PARTITION BY run_id, dataset, validation, config, method, repeat, fold, feature)
),
attributed AS (
    SELECT
        run_id, dataset, validation, config, method, repeat, fold, feature, members,
        any_value(mean_size) AS importance, sum(row_weight) AS weight,
        sqrt(sum((row_weight * (size - mean_size)) ^ 2) * count(*) / nullif(count(*) - 1, 0))
            / sum(row_weight) AS std_error
    FROM centred
    GROUP BY ALL
),
explained AS (
    FROM _explanations
    QUALIFY count(reason) OVER (PARTITION BY run_id, dataset, validation, config, method) = 0
),
dropped AS (
    SELECT
        run_id, e.dataset, e.validation, e.config, e.method, e.repeat, e.fold, d.feature, d.members,
        d.importance, 1 AS weight, d.std_error, d.direction, d.score_with, d.score_without,
        e.n_rows
    FROM explained e JOIN _drops d USING (run_id, explanation_id)
    QUALIFY count(d.reason) OVER (
        PARTITION BY run_id, e.dataset, e.validation, e.config, e.method, d.feature
    ) = 0
),
-- An ensemble has no measure of its own: those of its members are on different scales.
lone_models AS (
    SELECT run_id, config_id FROM _members GROUP BY ALL
    HAVING count(*) = count(DISTINCT (repeat, fold)) AND count(DISTINCT member) = 1
),
listed AS (
    SELECT
        run_id, config_id, repeat, fold, importance_kind,
        generate_subscripts(importances, 1) - 1 AS position, unnest(importances) AS own
    FROM _members JOIN lone_models USING (run_id, config_id)
),
modelled AS (
    SELECT
        run_id, dataset, b.validation, c.config, 'model' AS method, m.repeat, m.fold, f.feature,
        CASE WHEN NOT isnan(m.own) THEN abs(m.own) END AS importance, 1 AS weight,
        CASE
            WHEN m.importance_kind = 'coefficient' AND (d.predicts_risk OR d.predicts_values)
                AND coalesce(len(f.levels), 0) <= 2
            THEN sign(m.own)::DOUBLE
        END AS direction
    FROM listed m
    JOIN _configs c USING (run_id, config_id)
    JOIN _boards b USING (run_id, board_id)
    JOIN _datasets d USING (run_id, dataset)
    JOIN _features f USING (run_id, dataset, position)
    WHERE c.status = 'complete'
)
FROM dropped WHERE importance IS NOT NULL
UNION ALL BY NAME FROM attributed
UNION ALL BY NAME FROM modelled WHERE importance IS NOT NULL;

-- One row for each feature or named group in each fold, under each method.
-- method: shap, lime, permutation, ablation, or model for the model's own measure.
-- rank: 1 is the most important in the fold. Permutation and ablation rank groups separately.
CREATE VIEW fold_importances AS
SELECT
    k.* EXCLUDE (board_id, config_id), i.method, i.repeat, i.fold, i.feature,
    i.members IS NOT NULL AS is_group, i.importance,
    rank() OVER (
        PARTITION BY
            run_id, k.suite, k.latest, dataset, validation, config, i.method, i.repeat, i.fold,
            i.members IS NULL OR i.method IN ('shap', 'lime')
        ORDER BY round(i.importance, 12) DESC
    ) AS rank
FROM _keys k JOIN _fold_importances i USING (run_id, dataset, validation, config);
