-- What marks this file as a warehouse. It has one row.
-- format: The version of the tables.
-- sql_digest: A hash of the SQL that the views and macros were made from.
-- last_run_id: The highest run_id ever given, so that a deleted one is not given again.
-- installed: The names of foldbench's tables, views and macros. Any other is the user's.
CREATE TABLE _warehouse AS
SELECT 0 AS format, '' AS sql_digest, 0 AS last_run_id, []::VARCHAR[] AS installed;

-- The rows behind the view runs.
-- thresholds: The lowest and the highest risk at which one would act; NULL when not stated.
-- smallest_cell: The smallest count above 0 that the report's Table 1 shows. NULL in runs of format
-- 1.
-- clinical: Whether the suite has a [clinical] section. NULL in runs of formats 1 and 2.
-- token: Identifies the run in every warehouse, and names the folder in which its results wait.
CREATE TABLE _runs (
    run_id INTEGER, suite VARCHAR, status VARCHAR, fits_computed BIGINT, fits_reused BIGINT,
    started_at TIMESTAMP, finished_at TIMESTAMP, metric VARCHAR, lower_is_better BOOLEAN,
    seed BIGINT, description VARCHAR, suite_text VARCHAR,
    versions MAP(VARCHAR, VARCHAR), warnings MAP(VARCHAR, BIGINT),
    prevalences DOUBLE[], risk_cuts DOUBLE[], matched_sensitivity DOUBLE, token VARCHAR,
    thresholds DOUBLE[], smallest_cell INTEGER, tag VARCHAR, git_commit VARCHAR, git_dirty BOOLEAN,
    clinical BOOLEAN
);

-- The rows behind the view step_labels.
-- axis: The axis of the matrix, such as model or imputer.
-- name: The name under which the suite declares the step or ensemble.
-- label: Its name inside a sentence.
CREATE TABLE _labels (run_id INTEGER, axis VARCHAR, name VARCHAR, label VARCHAR);

-- The comparisons that a suite declared.
CREATE TABLE _contrasts (run_id INTEGER, config_a VARCHAR, config_b VARCHAR, metric VARCHAR);

-- The published figures that a suite listed. A NULL dataset or validation stands for all.
CREATE TABLE _claims (
    run_id INTEGER, claim INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR,
    metric VARCHAR, claimed DOUBLE, source VARCHAR, note VARCHAR, single_split BOOLEAN
);
