-- One row for each feature of each test prediction, so that predictions can be grouped by patients'
-- values.
-- kind: number, binary or category.
-- value: The number. NULL for a category, and when missing.
-- level: The category. NULL for a number, and when missing.
CREATE VIEW prediction_features AS
SELECT p.*, f.feature, f.kind, f.value, f.level
FROM predictions p JOIN feature_values f USING (run_id, dataset, row_id);
