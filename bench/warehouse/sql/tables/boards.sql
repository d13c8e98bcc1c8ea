-- The rows behind the view boards.
-- test_to_train: Test rows for each training row, which corrects the variance between folds.
-- df: Degrees of freedom of the variance between replicates.
-- group_df: Degrees of freedom for DeLong's test on grouped rows; NULL without groups.
-- method: Where variances come from: patients, sites, corrected_t or single. NULL in runs of format 1.
-- widening: The factor on those variances.
-- method_df: Their degrees of freedom; NULL for the normal distribution.
-- reach: How many times the patients of one repeat all repeats test. Above 1 for holdouts and bootstraps only.
CREATE TABLE _boards (
    run_id INTEGER, board_id INTEGER, dataset VARCHAR, validation VARCHAR, kind VARCHAR,
    folds INTEGER, repeats INTEGER, test_share DOUBLE, validation_share DOUBLE,
    inner_folds INTEGER, grouped BOOLEAN, splits_digest VARCHAR,
    test_to_train DOUBLE, df INTEGER, group_df INTEGER, method VARCHAR, widening DOUBLE,
    method_df INTEGER, reach DOUBLE
);

-- The rows behind the view folds.
-- left_out: Rows kept out of the test part, as their patient is in the training rows.
CREATE TABLE _folds (
    run_id INTEGER, board_id INTEGER, repeat INTEGER, fold INTEGER, fold_name VARCHAR,
    train_size BIGINT, test_size BIGINT, left_out BIGINT
);

-- The rows behind the view splits.
CREATE TABLE _splits (
    run_id INTEGER, board_id INTEGER, repeat INTEGER, fold INTEGER, row_id INTEGER
);

-- The rows behind the view configs.
-- is_score: Whether its one model is an existing score.
-- is_fixed: Whether it is an existing score that no training row changes.
CREATE TABLE _configs (
    run_id INTEGER, board_id INTEGER, config_id INTEGER, config VARCHAR, imputer VARCHAR,
    outliers VARCHAR, scaler VARCHAR, selector VARCHAR, resampler VARCHAR, model VARCHAR,
    calibration VARCHAR, threshold VARCHAR, description VARCHAR, status VARCHAR, reason VARCHAR,
    is_score BOOLEAN, is_fixed BOOLEAN
);
