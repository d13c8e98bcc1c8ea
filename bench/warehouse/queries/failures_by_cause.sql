-- Why fits failed, with the most common cause first.
SELECT
    suite, dataset, reason, count(*) AS folds, list(DISTINCT config ORDER BY config) AS configs
FROM failures
WHERE latest
GROUP BY suite, dataset, reason
ORDER BY folds DESC, suite, dataset, reason;
