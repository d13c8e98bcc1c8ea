-- One row for each board: its best config, and that score corrected for having been chosen (BBC-CV).
-- Under external and temporal validation it is the best on the training rows, and needs no correction.
-- Nor does the suite's `primary` config, which is the winner wherever it has a score, whatever its rank.
-- preselected: True when the test rows had no part in the choice.
-- development_estimate: The cross-validated estimate on the training rows, by which it was chosen.
-- rank: Its rank on the test rows.
-- optimism: The part of the estimate that is due to selecting the best config.
-- corrected_low: The lower limit of the corrected estimate's 95% confidence interval: that of the
-- estimate, with its worse limit moved by the optimism.
-- corrected_high: The upper confidence limit.
-- configs: How many candidates were ranked, with the baseline. Under a metric that ignores
-- thresholds, configs that differ only in threshold are one.
-- others_tied: How many other candidates are not significantly worse than the best.
-- any_beats_baseline: False when no config is significantly better than the baseline.
-- baseline_estimate: The estimate of the baseline.
CREATE VIEW winners AS
WITH field AS (
    SELECT
        run_id, dataset, validation, count(rank) AS configs,
        count(*) FILTER (tied_with_best) - 1 AS others_tied,
        bool_or(beats_baseline) AS any_beats_baseline,
        max(estimate) FILTER (config = 'baseline') AS baseline_estimate
    FROM _keys
    JOIN _standings USING (run_id, config_id)
    JOIN _estimates USING (run_id, config_id)
    WHERE is_main AND site IS NULL AND NOT duplicate
    GROUP BY run_id, dataset, validation
)
SELECT
    k.* EXCLUDE (board_id, config_id), i.metric, i.estimate, i.ci_low, i.ci_high,
    CASE WHEN s.preselected THEN i.estimate ELSE s.corrected_estimate END AS corrected_estimate,
    _within(i.ci_low + s.low_shift, i.lowest, NULL) AS corrected_low,
    _within(i.ci_high + s.high_shift, NULL, i.highest) AS corrected_high,
    CASE WHEN s.preselected THEN 0 ELSE abs(i.estimate - s.corrected_estimate) END AS optimism,
    field.configs, field.others_tied, field.any_beats_baseline, field.baseline_estimate,
    s.preselected, s.development_estimate, s.rank, c.is_primary_model
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _runs r USING (run_id)
JOIN _standings s USING (run_id, config_id)
JOIN _intervals i USING (run_id, config_id)
JOIN field USING (run_id, dataset, validation)
WHERE r.status = 'finished' AND s.winner AND s.rank IS NOT NULL AND i.is_main AND i.site IS NULL;
