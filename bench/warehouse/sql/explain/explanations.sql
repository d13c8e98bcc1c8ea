-- One row for each method on each explained config.
-- method: shap, lime, permutation or ablation.
-- status: complete, or failed when a fold could not be explained. Then it has no global importance.
-- folds: The folds that were to be explained, over all repeats.
-- n_rows: The test rows that were explained, over all folds.
-- background_rows: For SHAP, the training rows that each row was compared with, as a mean over folds.
CREATE VIEW explanations AS
SELECT
    k.* EXCLUDE (board_id, config_id), e.method,
    CASE WHEN count(e.reason) = 0 THEN 'complete' ELSE 'failed' END AS status, count(*) AS folds,
    (sum(e.n_rows * (e.reason IS NULL)::INTEGER))::BIGINT AS n_rows,
    round(avg(e.background_rows))::INTEGER AS background_rows
FROM _keys k JOIN _explanations e USING (run_id, dataset, validation, config)
GROUP BY ALL;
