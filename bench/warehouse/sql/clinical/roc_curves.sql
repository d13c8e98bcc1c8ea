-- One config's mean ROC curve. The class is as in _tested_for.
CREATE MACRO _roc(of_run, of_config, of_class) AS TABLE
WITH crossed AS (
    -- A step covers the rates from its start up to its end. Only the last one includes its end.
    SELECT s.*, unnest(range(
        ceil(_percent(fp - new_fp, negatives))::INTEGER,
        ceil(_percent(fp, negatives))::INTEGER + (_percent(tp + fp, positives + negatives) = 100)::INTEGER
    )) / 100 AS rate
    FROM _steps(of_run, of_config, of_class) s
    WHERE positives > 0 AND negatives > 0
)
SELECT
    rate AS false_positive_rate,
    weighted_avg((tp - coalesce(new_tp * (fp - rate * negatives) / nullif(new_fp, 0), 0)) / positives, weight)
        AS sensitivity
FROM crossed JOIN _fold_weights(of_run, of_config) USING (repeat, fold)
GROUP BY rate;

-- Each config's ROC curve at false positive rates of 0, 0.01, ... 1: the mean of its folds' curves,
-- weighted as for the AUC. Probabilities are never pooled across folds, and a fold with one class
-- is skipped. With follow-up, the cases are those with the event by the first horizon, with inverse
-- probability of censoring weights.
-- sensitivity: The mean over folds of the sensitivity at this rate.
CREATE VIEW roc_curves AS
SELECT k.* EXCLUDE (board_id, config_id), curve.*
FROM _risk_keys k, LATERAL (FROM _roc(k.run_id, k.config_id, NULL::INTEGER)) curve
ORDER BY k.run_id, k.config_id, false_positive_rate;

-- With three or more classes, the same curve for each class against the rest.
-- sensitivity: The mean over folds of the sensitivity at this rate.
CREATE VIEW class_roc_curves AS
SELECT k.* EXCLUDE (board_id, config_id, position), curve.*
FROM _class_keys k, LATERAL (FROM _roc(k.run_id, k.config_id, k.position)) curve;
