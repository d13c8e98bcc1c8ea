-- The best config's predictive values in a population where 1% or 5% of people are positive.
SELECT suite, dataset, validation, config, prevalence, ppv, ppv_low, ppv_high, npv, npv_low, npv_high
FROM predictive_values_at([0.01, 0.05]) SEMI JOIN winners USING (run_id, dataset, validation, config)
WHERE latest AND NOT leaky
ORDER BY ALL;
