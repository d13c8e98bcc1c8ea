-- The suite's metric on training, validation and test rows, with the largest difference first.
SELECT
    p.suite, dataset, validation, config, metric, train_score, validation_score, test_score,
    abs(train_score - test_score) AS gap
FROM part_scores p JOIN runs USING (run_id, metric)
WHERE p.latest AND NOT leaky AND coalesce(train_score, validation_score) IS NOT NULL
ORDER BY p.suite, dataset, validation, gap DESC, config;
