-- How each config's mean predicted risk differs between patients on the two sides of each feature.
-- It describes the cohort: correlated features share a shift, and it is not a causal effect.
-- contrast: The rows that are compared with the rest: a category's level, "higher" for a binary
-- feature's higher value, or "above the mean" for a number. Missing values are on neither side.
-- patients: Tested patients in the contrast.
-- other_patients: Tested patients in the rest.
-- risk: The mean predicted risk in the contrast.
-- other_risk: The mean predicted risk in the rest.
-- shift: risk minus other_risk.
CREATE VIEW risk_shifts AS
SELECT k.* EXCLUDE (board_id, config_id), sides.*, risk - other_risk AS shift
FROM _risk_keys k, LATERAL (
    WITH risks AS (
        SELECT row_id, weight, avg(probability) AS row_risk FROM _tested(k.run_id, k.config_id) GROUP BY ALL
    ), sided AS (
        SELECT feature, weight, row_risk, CASE
            WHEN kind = 'category' THEN level
            WHEN value > sum(weight * value) OVER alike / sum(weight) OVER alike
                THEN CASE kind WHEN 'binary' THEN 'higher' ELSE 'above the mean' END
        END AS contrast
        FROM feature_values f JOIN risks USING (row_id)
        WHERE f.run_id = k.run_id AND f.dataset = k.dataset
            AND (value IS NOT NULL OR level IS NOT NULL)
        WINDOW alike AS (PARTITION BY feature)
    ), summed AS (
        SELECT feature, contrast, count(*) AS patients, sum(weight) AS mass, sum(weight * row_risk) AS total
        FROM sided
        GROUP BY feature, contrast
    )
    SELECT
        feature, contrast, patients, (sum(patients) OVER whole - patients)::BIGINT AS other_patients,
        total / mass AS risk,
        (sum(total) OVER whole - total) / nullif(sum(mass) OVER whole - mass, 0) AS other_risk
    FROM summed
    WINDOW whole AS (PARTITION BY feature)
    QUALIFY contrast IS NOT NULL
) sides;
