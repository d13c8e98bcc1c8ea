-- The configs that are not significantly worse than the best, in each suite's latest run.
SELECT suite, dataset, validation, rank, config, metric, estimate, ci_low, ci_high
FROM leaderboard
WHERE latest AND tied_with_best AND NOT leaky
ORDER BY suite, dataset, validation, rank, config;
