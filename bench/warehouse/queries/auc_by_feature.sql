-- The best config's AUC among the patients with each value of each category and binary feature. It
-- is for exploring. Declare a subgroup in the suite to get a confidence interval.
SELECT
    p.suite, dataset, validation, config, feature, coalesce(level, value::VARCHAR) AS slice,
    count(DISTINCT row_id) AS patients,
    slice_auc(actual = d.positive, probability, repeat, fold) AS roc_auc
FROM prediction_features p
JOIN datasets d USING (run_id, dataset)
SEMI JOIN winners USING (run_id, dataset, validation, config)
WHERE d.positive IS NOT NULL AND NOT d.weighted AND p.latest AND NOT p.leaky AND kind <> 'number'
GROUP BY p.suite, dataset, validation, config, feature, slice
ORDER BY ALL;
