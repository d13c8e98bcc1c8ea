-- The rows behind the view datasets.
-- sha256: The training file's SHA-256 if from_file. Otherwise a private digest of the values.
-- rare_statuses: The statuses of a time to event that too few patients have to be shared; NULL before format 3.
CREATE TABLE _datasets (
    run_id INTEGER, dataset VARCHAR, leaky BOOLEAN, skipped VARCHAR, source VARCHAR,
    sha256 VARCHAR, target VARCHAR, classes VARCHAR[], class_counts BIGINT[], positive VARCHAR,
    n_rows BIGINT, n_features INTEGER, n_groups BIGINT, same_as VARCHAR,
    resampled_before_split VARCHAR, values_id VARCHAR, outcome VARCHAR, horizons DOUBLE[],
    weighted BOOLEAN, from_file BOOLEAN, external_source VARCHAR, credit VARCHAR,
    target_label VARCHAR, follow_up_column VARCHAR, follow_up_label VARCHAR, weight_column VARCHAR,
    rare_statuses VARCHAR[], predicts_classes BOOLEAN, predicts_risk BOOLEAN, predicts_values BOOLEAN,
    has_horizon BOOLEAN, has_competing_events BOOLEAN, population VARCHAR
);

-- The rows behind the view participants.
CREATE TABLE _participants (
    run_id INTEGER, dataset VARCHAR, external BOOLEAN, source VARCHAR, sha256 VARCHAR,
    in_file BIGINT, outside_cohort BIGINT, no_outcome BIGINT, duplicates BIGINT
);

-- The rows behind the view features.
-- label: What the feature means, with its unit; NULL without a label.
CREATE TABLE _features (
    run_id INTEGER, dataset VARCHAR, position INTEGER, feature VARCHAR, kind VARCHAR,
    levels VARCHAR[], label VARCHAR
);

-- The suite's labels for the values of columns, and for the columns that define subgroups.
-- source_column: The column of the data.
-- level: One of its values, or NULL for the column's own label.
-- label: Its name in reports.
CREATE TABLE _column_labels (
    run_id INTEGER, dataset VARCHAR, source_column VARCHAR, level VARCHAR, label VARCHAR
);

-- The columns that are not features. Their values are not stored.
CREATE TABLE _left_out (run_id INTEGER, dataset VARCHAR, feature VARCHAR, reason VARCHAR);

-- Every cell of the features. Runs on the same values share one copy.
-- value: The number, or a category's position in its levels, from 0. NULL when missing.
CREATE TABLE _values (values_id VARCHAR, position INTEGER, row_id INTEGER, value DOUBLE);

-- The rows behind the view cohort.
-- actual: The row's class or status, as a position in classes, from 0.
-- weight: The row's sampling weight; NULL without sampling weights.
CREATE TABLE _rows (
    run_id INTEGER, dataset VARCHAR, row_id INTEGER, actual SMALLINT, group_id INTEGER,
    site VARCHAR, external BOOLEAN, synthetic BOOLEAN, follow_up DOUBLE, actual_value DOUBLE,
    weight DOUBLE
);

-- The subgroups that a suite declared, including those that hold no row.
-- source_column: The column of which it is a level; NULL for a condition.
CREATE TABLE _subgroups (
    run_id INTEGER, dataset VARCHAR, subgroup VARCHAR, definition VARCHAR, row_ids INTEGER[],
    source_column VARCHAR
);

-- The rows behind the view findings.
CREATE TABLE _findings (
    run_id INTEGER, dataset VARCHAR, kind VARCHAR, feature VARCHAR, message VARCHAR,
    casts_doubt BOOLEAN
);
