-- One row for each column of a data set that is not a feature.
-- feature: The column's name.
-- reason: Why it is not a feature.
CREATE VIEW left_out AS
SELECT k.*, l.feature, l.reason FROM _dataset_keys k JOIN _left_out l USING (run_id, dataset);
