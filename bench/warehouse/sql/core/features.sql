-- One row for each feature of a data set.
-- kind: number, binary or category.
-- label: What the feature means, with its unit; NULL without a label.
CREATE VIEW features AS
SELECT k.*, f.position, f.feature, f.kind, f.levels, f.label
FROM _dataset_keys k JOIN _features f USING (run_id, dataset);
