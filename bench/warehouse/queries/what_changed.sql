-- What changed between each suite's last two finished runs: configs added, removed or rescored.
-- For two other runs, replace `pairs` with: SELECT 'my suite' AS suite, 3 AS older, 7 AS newer.
WITH pairs AS (
    SELECT suite, arg_max(run_id, started_at, 2)[2] AS older, arg_max(run_id, started_at) AS newer
    FROM runs
    WHERE status = 'finished'
    GROUP BY suite
    HAVING count(*) > 1
), earlier AS (
    SELECT p.*, dataset, validation, leaky, config, metric, estimate, rank
    FROM pairs p JOIN leaderboard ON run_id = older
), later AS (
    SELECT p.*, dataset, validation, leaky, config, metric, estimate, rank
    FROM pairs p JOIN leaderboard ON run_id = newer
)
SELECT
    suite, older, newer, dataset, validation, leaky, config, metric,
    CASE
        WHEN earlier.config IS NULL THEN 'added'
        WHEN later.config IS NULL THEN 'removed'
        ELSE 'changed'
    END AS change,
    earlier.estimate AS was, later.estimate AS now, later.estimate - earlier.estimate AS difference
FROM earlier FULL JOIN later USING (suite, older, newer, dataset, validation, leaky, config, metric)
WHERE earlier.estimate IS DISTINCT FROM later.estimate
ORDER BY suite, dataset, validation, abs(difference) DESC, config;
