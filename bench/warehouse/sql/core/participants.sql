-- One row for each file of a data set, with the counts for a flow diagram.
-- external: True for the external test file.
-- sha256: The file's SHA-256; NULL for a frame or a built-in table.
-- analysed: The rows that are left, before any resampling.
CREATE VIEW participants AS
SELECT
    k.*, p.* EXCLUDE (run_id, dataset),
    in_file - outside_cohort - no_outcome - duplicates AS analysed
FROM _dataset_keys k JOIN _participants p USING (run_id, dataset);
