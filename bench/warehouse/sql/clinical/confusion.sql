-- One config's rows of confusion, with place to order them by.
CREATE MACRO _confusion(of_run, of_config) AS TABLE
WITH counted AS (
    SELECT status AS actual, predicted, count(*) / repeats AS patients, sum(weight) AS mass
    FROM _tested(of_run, of_config)
    GROUP BY status, predicted, repeats
), named AS (
    SELECT unnest(classes) AS class, generate_subscripts(classes, 1) - 1 AS position
    FROM _configs c JOIN _boards USING (run_id, board_id) JOIN _datasets d USING (run_id, dataset)
    WHERE c.run_id = of_run AND c.config_id = of_config AND c.status = 'complete' AND d.predicts_classes
)
SELECT
    a.class AS actual, p.class AS predicted, coalesce(patients, 0) AS patients,
    coalesce(mass, 0) / sum(mass) OVER (PARTITION BY a.position) AS share, [a.position, p.position] AS place
FROM named a CROSS JOIN named p
LEFT JOIN counted ON counted.actual = a.position AND counted.predicted = p.position;

-- One row for each pair of actual and predicted class of each complete config, including empty
-- cells.
-- share: The cell's share of its actual class, with any sampling weights. NULL when no test row has that class.
CREATE VIEW confusion AS
SELECT k.* EXCLUDE (board_id, config_id), cells.* EXCLUDE (place)
FROM _keys k, LATERAL (FROM _confusion(k.run_id, k.config_id)) cells
ORDER BY k.run_id, k.config_id, place;
