-- Accuracy against the time that a config takes. `efficient` means that no faster one is as accurate.
WITH timed AS (
    SELECT run_id, dataset, validation, config, sum(seconds) AS seconds
    FROM timings
    WHERE latest
    GROUP BY ALL
)
SELECT
    suite, dataset, validation, config, seconds, estimate AS accuracy, ci_low, ci_high,
    coalesce(estimate > max(estimate) OVER faster, true) AS efficient
FROM scores JOIN timed USING (run_id, dataset, validation, config)
WHERE latest AND NOT leaky AND metric = 'accuracy'
WINDOW faster AS (
    PARTITION BY run_id, dataset, validation ORDER BY seconds, estimate DESC, config
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
)
ORDER BY suite, dataset, validation, seconds, accuracy DESC, config;
