-- One row for each board: its best config, and that score corrected for having been chosen (BBC-CV).
-- optimism: How much of the estimate is owed to the choice.
-- corrected_low: The 2.5% point of the out-of-bag scores behind the corrected estimate.
-- corrected_high: Their 97.5% point.
-- configs: How many configs were ranked, with the baseline.
-- others_tied: How many other configs cannot be told from the best.
-- any_beats_baseline: False when no config can be told from the baseline.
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
    WHERE is_main AND site IS NULL
    GROUP BY run_id, dataset, validation
)
SELECT
    k.* EXCLUDE (board_id, config_id), i.metric, i.estimate, i.ci_low, i.ci_high,
    s.corrected_estimate, s.corrected_low, s.corrected_high,
    abs(i.estimate - s.corrected_estimate) AS optimism,
    field.configs, field.others_tied, field.any_beats_baseline, field.baseline_estimate
FROM _keys k
JOIN _runs r USING (run_id)
JOIN _standings s USING (run_id, config_id)
JOIN _intervals i USING (run_id, config_id)
JOIN field USING (run_id, dataset, validation)
WHERE r.status = 'finished' AND s.winner AND i.is_main AND i.site IS NULL;
