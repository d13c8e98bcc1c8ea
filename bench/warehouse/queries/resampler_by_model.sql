-- The suite's metric, with a row for each model and a column for each resampler.
-- Configs that differ on another axis too are averaged.
PIVOT (
    SELECT suite, dataset, validation, model, resampler, estimate
    FROM leaderboard
    WHERE latest AND NOT leaky AND config <> 'baseline'
) ON resampler USING avg(estimate)
ORDER BY suite, dataset, validation, model;
