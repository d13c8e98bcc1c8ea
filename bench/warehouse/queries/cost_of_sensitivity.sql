-- The highest cutoff at which the best config finds 90% of the positives, and its false positives
-- there. The cutoff is chosen on the test rows. To publish one, put a threshold axis in the suite.
SELECT suite, dataset, validation, config, cutoff, sensitivity, specificity, fn, fp
FROM threshold_sweep SEMI JOIN winners USING (run_id, dataset, validation, config)
WHERE latest AND NOT leaky AND sensitivity >= 0.9
QUALIFY cutoff = max(cutoff) OVER (PARTITION BY run_id, dataset, validation)
ORDER BY ALL;
