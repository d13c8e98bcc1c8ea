-- One row for each complete config of a finished run, ranked within its board on the suite's metric.
-- rank: 1 is the best, and equal estimates share a rank. NULL when the metric is undefined.
-- development_estimate: The cross-validated estimate on the training rows, by which the winner of
-- an external or temporal board is chosen. NULL elsewhere, and where there is no choice.
CREATE VIEW leaderboard AS
WITH wide AS (
    SELECT
        run_id, config_id,
        max(estimate) FILTER (metric = 'roc_auc') AS roc_auc,
        max(estimate) FILTER (metric = 'average_precision') AS average_precision,
        max(estimate) FILTER (metric = 'accuracy') AS accuracy,
        max(estimate) FILTER (metric = 'balanced_accuracy') AS balanced_accuracy,
        max(estimate) FILTER (metric = 'sensitivity') AS sensitivity,
        max(estimate) FILTER (metric = 'specificity') AS specificity,
        max(estimate) FILTER (metric = 'precision') AS "precision",
        max(estimate) FILTER (metric = 'npv') AS npv,
        max(estimate) FILTER (metric = 'f1') AS f1,
        max(estimate) FILTER (metric = 'mcc') AS mcc,
        max(estimate) FILTER (metric = 'brier') AS brier,
        max(estimate) FILTER (metric = 'log_loss') AS log_loss,
        max(estimate) FILTER (metric = 'oe_ratio') AS oe_ratio,
        max(estimate) FILTER (metric = 'calibration_slope') AS calibration_slope,
        max(estimate) FILTER (metric = 'harrell_c') AS harrell_c,
        max(estimate) FILTER (metric = 'uno_c') AS uno_c,
        max(estimate) FILTER (metric = 'integrated_brier') AS integrated_brier,
        max(estimate) FILTER (metric = 'rmse') AS rmse,
        max(estimate) FILTER (metric = 'mae') AS mae,
        max(estimate) FILTER (metric = 'r2') AS r2
    FROM _estimates
    WHERE site IS NULL
    GROUP BY run_id, config_id
)
SELECT
    k.* EXCLUDE (board_id, config_id), s.rank, i.metric, i.estimate, i.ci_low, i.ci_high, i.method,
    s.tied_with_best, s.beats_baseline, s.chance_best, wide.* EXCLUDE (run_id, config_id),
    s.development_estimate
FROM _keys k
JOIN _runs r USING (run_id)
JOIN _standings s USING (run_id, config_id)
JOIN _intervals i USING (run_id, config_id)
JOIN wide USING (run_id, config_id)
WHERE r.status = 'finished' AND i.site IS NULL AND i.is_main
ORDER BY k.run_id, k.board_id, s.rank NULLS LAST, s.winner DESC, k.config_id;
