-- How often tuning chose each value. When the folds disagree, the hyperparameter hardly matters.
SELECT
    suite, dataset, validation, config, member, parameter, value, count(*) AS folds,
    count(*) / sum(count(*)) OVER (PARTITION BY suite, dataset, validation, config, member, parameter)
        AS share
FROM chosen_parameters
WHERE latest AND NOT leaky AND tuned
GROUP BY suite, dataset, validation, config, member, parameter, value
ORDER BY suite, dataset, validation, config, member, parameter, folds DESC, value;
