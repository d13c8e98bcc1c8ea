-- How much each patient's risk varies between the bootstrap samples that left the patient out. With
-- more than two classes, the risk is the probability of the patient's own class. For a continuous
-- outcome it is the predicted value.
-- mean_probability: The mean of those risks.
CREATE VIEW stability AS
SELECT k.* EXCLUDE (board_id, config_id), patients.*
FROM _keys k
JOIN _boards b USING (run_id, board_id)
JOIN _configs c USING (run_id, config_id), LATERAL (
    WITH risks AS (
        SELECT
            row_id, predicted, coalesce(probability, probabilities[actual + 1], predicted_value) AS risk,
            avg(risk) OVER (PARTITION BY row_id) AS middle,
            count(*) OVER (PARTITION BY row_id, predicted) AS alike
        FROM _predictions p
        -- With a bare equality, the optimiser would compute every config and join the keys afterwards.
        WHERE p.run_id = k.run_id AND p.config_id = abs(k.config_id)
    )
    SELECT
        row_id, count(*) AS draws, avg(risk) AS mean_probability,
        quantile_cont(risk, 0.025) AS risk_low, quantile_cont(risk, 0.975) AS risk_high,
        avg(abs(risk - middle)) AS instability, 1 - max(alike) / nullif(count(predicted), 0) AS reclassified
    FROM risks
    GROUP BY row_id
    HAVING count(*) > 1
) patients
WHERE b.kind = 'bootstrap' AND c.status = 'complete';
