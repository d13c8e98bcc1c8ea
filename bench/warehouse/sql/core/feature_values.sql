-- One row for each cell of the features. Join it to predictions on run_id, dataset and row_id.
-- kind: number, binary or category.
-- value: The number. NULL for a category, and when missing.
-- level: The category. NULL for a number, and when missing.
CREATE VIEW feature_values AS
SELECT
    k.*, v.row_id, f.feature, f.kind,
    CASE WHEN f.kind <> 'category' THEN v.value END AS value,
    CASE WHEN f.kind = 'category' THEN f.levels[v.value::INTEGER + 1] END AS level
FROM _dataset_keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _features f USING (run_id, dataset)
JOIN _values v USING (values_id, position);
