-- The rows behind the view sources.
-- module: The name by which it is imported.
-- sha256: The SHA-256 of the module's file.
-- text: Its source code.
CREATE TABLE _sources (run_id INTEGER, module VARCHAR, sha256 VARCHAR, text VARCHAR);

-- One row for each of the user's own modules that a run used, as it was when the run began.
-- Installed packages are in runs.versions instead. Runs of foldbench 0.2.0 and earlier have no rows.
-- module: The name by which it is imported.
-- sha256: The SHA-256 of the module's file.
-- text: Its source code.
CREATE VIEW sources AS
SELECT run_id, r.suite, r.latest, s.module, s.sha256, s.text FROM _sources s JOIN runs r USING (run_id);
