-- One row for each pair of actual and predicted class of each complete config, empty cells too.
-- share: The cell's share of its actual class, with any sampling weights. NULL when no test row has that class.
CREATE VIEW confusion AS
SELECT
    k.* EXCLUDE (board_id, config_id), d.classes[cell.actual + 1] AS actual,
    d.classes[cell.predicted + 1] AS predicted, cell.n / b.repeats AS patients, cell.share
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _datasets d USING (run_id, dataset)
JOIN _boards b ON b.run_id = k.run_id AND b.board_id = k.board_id,
LATERAL (
    WITH counted AS (
        SELECT p.actual, p.predicted, count(*) AS n, sum(coalesce(r.weight, 1)) AS mass
        FROM _predictions p JOIN _rows r USING (run_id, row_id)
        WHERE p.run_id = k.run_id AND p.config_id = k.config_id AND r.dataset = k.dataset
        GROUP BY p.actual, p.predicted
    )
    SELECT
        actual, predicted, coalesce(n, 0) AS n,
        coalesce(mass, 0) / sum(mass) OVER (PARTITION BY actual) AS share
    FROM (SELECT unnest(range(len(d.classes))) AS actual)
    CROSS JOIN (SELECT unnest(range(len(d.classes))) AS predicted)
    LEFT JOIN counted USING (actual, predicted)
) cell
WHERE c.status = 'complete' AND d.horizons IS NULL
ORDER BY k.run_id, k.config_id, cell.actual, cell.predicted;
