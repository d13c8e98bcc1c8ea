-- Each config's ROC curve at false positive rates of 0, 0.01, ... 1: the mean of its folds' curves.
-- Probabilities are never pooled across folds, and a fold with one class is passed over.
-- sensitivity: The mean over folds of the sensitivity at this rate.
CREATE VIEW roc_curves AS
SELECT k.* EXCLUDE (board_id, config_id), curve.*
FROM _binary_keys k, LATERAL (
    WITH crossed AS (
        -- A step covers the rates from its start up to its end. Only the last one includes its end.
        SELECT s.*, unnest(range(
            ceil(100 * (fp - new_fp) / negatives)::INTEGER,
            ceil(100 * fp / negatives)::INTEGER + (fp = negatives AND tp = positives)::INTEGER
        )) / 100 AS rate
        FROM _steps(k.run_id, k.config_id) s
        WHERE positives > 0 AND negatives > 0
    )
    SELECT
        rate AS false_positive_rate,
        avg((tp - coalesce(new_tp * (fp - rate * negatives) / nullif(new_fp, 0), 0)) / positives)
            AS sensitivity
    FROM crossed
    GROUP BY rate
) curve
ORDER BY k.run_id, k.config_id, false_positive_rate;
