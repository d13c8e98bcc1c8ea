-- Each pair of complete configs on a board, once.
-- run_a: The run of the first config.
-- run_b: The run of the second config.
-- id_a: The config_id of the first config.
-- id_b: The config_id of the second config.
CREATE VIEW _all_pairs AS
SELECT
    run_id AS run_a, a.config_id AS id_a, run_id AS run_b, b.config_id AS id_b, r.metric
FROM _configs a JOIN _configs b USING (run_id, board_id) JOIN _runs r USING (run_id)
WHERE a.config_id > b.config_id;

-- Every pair of complete configs on a board, once, on the suite's metric. The test is the
-- default, or the bootstrap on a single test set. The p-values are not adjusted: among many
-- pairs, one in twenty is below 0.05 by chance. Filter on run_id, since the pairs are many.
CREATE VIEW pairwise_comparisons AS
WITH usual AS (SELECT *, true AS is_default FROM _replicate_evidence('_all_pairs', true)),
gathered AS (FROM _against_exact('usual'))
SELECT
    a.run_id, a.suite, a.latest, a.dataset, a.validation, a.leaky, a.config AS config_a,
    b.config AS config_b, c.metric, c.test, c.difference, c.ci_low, c.ci_high, c.p_value
FROM _conclusions('gathered') c
JOIN _keys a ON a.run_id = c.run_a AND a.config_id = c.id_a
JOIN _configs b ON b.run_id = c.run_a AND b.config_id = c.id_b;
