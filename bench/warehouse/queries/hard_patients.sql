-- The patients whom most configs get wrong, with their features. Check their labels first.
SELECT
    h.suite, dataset, validation, row_id, actual, share_wrong, mean_probability,
    map_from_entries(list((feature, coalesce(level, value::VARCHAR)) ORDER BY feature)) AS features
FROM hard_patients h JOIN feature_values USING (run_id, dataset, row_id)
WHERE h.latest AND NOT h.leaky AND share_wrong > 0.5
GROUP BY ALL
ORDER BY h.suite, dataset, validation, share_wrong DESC, row_id;
