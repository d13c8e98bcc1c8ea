-- One row for each data set of a run, including those that were skipped.
CREATE VIEW datasets AS
SELECT run_id, r.suite, r.latest, d.* EXCLUDE (run_id, values_id, rare_statuses)
FROM _datasets d JOIN runs r USING (run_id);

-- The columns that name a data set in other views.
CREATE VIEW _dataset_keys AS SELECT run_id, suite, latest, dataset, leaky FROM datasets;
