-- One row for each row of a data set, with its outcome.
-- weight: The row's sampling weight; NULL without sampling weights.
CREATE VIEW cohort AS
SELECT
    k.*, r.row_id, d.classes[r.actual + 1] AS actual, r.group_id, r.site, r.external, r.synthetic,
    r.follow_up, r.actual_value, r.weight
FROM _dataset_keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _rows r USING (run_id, dataset);
