-- One row for each feature or named group of each explained test row, by the fit that did not
-- train on that row. For SHAP, base_value and a row's values add up to its stored probability.
-- method: shap or lime.
-- value: The SHAP value or LIME weight, on the scale of the probability.
-- class: The class whose probability is explained: the positive one, or each of three or more.
CREATE VIEW attributions AS
SELECT
    k.* EXCLUDE (board_id, config_id), e.method, e.repeat, e.fold, a.row_id,
    coalesce(g.feature, f.feature) AS feature, a.value, a.base_value,
    d.classes[a.class + 1] AS class, a.condition, a.r2, g.members IS NOT NULL AS is_group
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _explanations e USING (run_id, dataset, validation, config)
JOIN _attributions a USING (run_id, explanation_id)
JOIN _features f USING (run_id, dataset, position)
LEFT JOIN _feature_groups g USING (run_id, dataset, validation, position);

-- The attributions of explanations that failed in no fold, beside each row's own value and class.
-- method: shap or lime.
-- class: The class whose probability is explained, as a position in classes, from 0.
-- actual: The row's class, likewise.
-- value: The SHAP value or LIME weight.
-- weight: The row's sampling weight, or 1.
-- ordered_value: The row's value of the feature; NULL where its values have no order.
CREATE VIEW _effects AS
WITH complete AS (
    FROM _explanations
    QUALIFY count(reason) OVER (PARTITION BY run_id, dataset, validation, config, method) = 0
)
SELECT
    run_id, dataset, e.validation, e.config, e.method, e.repeat, e.fold, row_id,
    coalesce(g.feature, f.feature) AS feature, g.members, a.class, r.actual, a.value,
    coalesce(a.weight, 1) AS weight,
    CASE WHEN g.members IS NULL AND coalesce(len(f.levels), 0) <= 2 THEN v.value END AS ordered_value
FROM complete e
JOIN _datasets d USING (run_id, dataset)
JOIN _attributions a USING (run_id, explanation_id)
JOIN _features f USING (run_id, dataset, position)
JOIN _rows r USING (run_id, dataset, row_id)
JOIN _values v USING (values_id, position, row_id)
LEFT JOIN _feature_groups g USING (run_id, dataset, validation, position);

-- A correlation that is NULL where it is undefined.
CREATE MACRO _defined(r) AS CASE WHEN isfinite(r) THEN greatest(-1, least(1, r)) END;

-- The weighted covariance of x and y, over the rows that have both.
CREATE MACRO _weighted_covariance(x, y, w) AS
weighted_avg(x * y, w) - weighted_avg(x + 0 * y, w) * weighted_avg(y + 0 * x, w);

-- The weighted correlation of x and y. It is NULL where either is constant.
CREATE MACRO _weighted_correlation(x, y, w) AS CASE
    WHEN min(w) = max(w) THEN _defined(corr(x, y))
    WHEN isfinite(corr(x, y)) THEN _defined(_weighted_covariance(x, y, w) / sqrt(nullif(greatest(
        _weighted_covariance(x + 0 * y, x, w) * _weighted_covariance(y + 0 * x, y, w), 0
    ), 0)))
END;
