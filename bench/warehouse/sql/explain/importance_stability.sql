-- How much each feature's importance and rank vary from fold to fold.
-- method: shap, lime, permutation, ablation, or model for the model's own measure.
-- folds: The folds compared.
-- mean_importance: The mean of the folds' importances.
-- sd_importance: Their standard deviation; NULL with one fold.
-- mean_rank: The mean of its ranks. 1 is the most important.
-- best_rank: Its rank in the fold where it ranked highest.
-- worst_rank: Its rank in the fold where it ranked lowest.
-- top_five_share: The share of folds in which it was among the first five, and above zero.
CREATE VIEW importance_stability AS
SELECT
    * EXCLUDE (repeat, fold, importance, rank), count(*) AS folds,
    avg(importance) AS mean_importance, stddev_samp(importance) AS sd_importance,
    avg(rank) AS mean_rank, min(rank) AS best_rank, max(rank) AS worst_rank,
    avg((rank <= 5 AND importance > 0)::INTEGER) AS top_five_share
FROM fold_importances
GROUP BY ALL;
