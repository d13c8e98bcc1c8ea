-- One row for each result of the data checks.
CREATE VIEW findings AS
SELECT k.*, f.kind, f.feature, f.message, f.casts_doubt
FROM _dataset_keys k JOIN _findings f USING (run_id, dataset);
