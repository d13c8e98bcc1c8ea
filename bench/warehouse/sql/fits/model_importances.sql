-- Each model's own importances or coefficients in each fold. Their scale differs between models.
-- kind: importance or coefficient.
-- value: The importance or coefficient.
CREATE VIEW model_importances AS
WITH listed AS (
    SELECT
        run_id, config_id, repeat, fold, member, importance_kind AS kind,
        generate_subscripts(importances, 1) - 1 AS position, unnest(importances) AS value
    FROM _members
)
SELECT
    k.* EXCLUDE (board_id, config_id), m.repeat, m.fold, m.member, f.feature, m.kind,
    CASE WHEN NOT isnan(m.value) THEN m.value END AS value
FROM _keys k
JOIN listed m USING (run_id, config_id)
JOIN _features f USING (run_id, dataset, position);
