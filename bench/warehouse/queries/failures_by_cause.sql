-- Why fits failed, with the commonest cause first.
SELECT
    suite, dataset, reason, count(*) AS folds, list(DISTINCT config ORDER BY config) AS configs
FROM failures
WHERE latest
GROUP BY suite, dataset, reason
ORDER BY folds DESC, suite, dataset, reason;
