-- One row for each explanation that failed or ran out of time. Predictions are not affected.
-- method: shap, lime, permutation or ablation.
-- feature: For ablation, the feature or group that was left out of the refit.
CREATE VIEW explanation_failures AS
SELECT
    k.* EXCLUDE (board_id, config_id), e.method, e.repeat, e.fold, d.feature,
    coalesce(e.reason, d.reason) AS reason
FROM _keys k
JOIN _explanations e USING (run_id, dataset, validation, config)
LEFT JOIN _drops d USING (run_id, explanation_id)
WHERE coalesce(e.reason, d.reason) IS NOT NULL;
