-- One config's mean precision-recall curve.
CREATE MACRO _precision_recall(of_run, of_config) AS TABLE
WITH crossed AS (
    SELECT s.*, unnest(range(
        floor(_percent(tp - new_tp, positives))::INTEGER + 1, floor(_percent(tp, positives))::INTEGER + 1
    )) / 100 AS recall
    FROM _steps(of_run, of_config, NULL::INTEGER) s
    WHERE positives > 0 AND negatives > 0
)
SELECT
    recall, weighted_avg(tp / (tp + fp), weight) AS "precision",
    weighted_avg(positives / (positives + negatives), weight) AS prevalence
FROM crossed JOIN _fold_weights(of_run, of_config) USING (repeat, fold)
GROUP BY recall;

-- Each config's precision at recalls of 0.01, 0.02, ... 1: the mean of its folds' step curves.
-- Probabilities are never pooled across folds, and a fold with one class is skipped.
-- recall: The recall (sensitivity) at which precision is given.
-- precision: The mean over folds of the precision at the highest cutoff that reaches this recall.
-- prevalence: The mean share of positive rows in those folds, which is the precision of random
-- guessing.
CREATE VIEW precision_recall_curves AS
SELECT k.* EXCLUDE (board_id, config_id), curve.*
FROM _risk_keys k, LATERAL (FROM _precision_recall(k.run_id, k.config_id)) curve
ORDER BY k.run_id, k.config_id, recall;
