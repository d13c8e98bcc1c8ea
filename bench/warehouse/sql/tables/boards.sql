-- The rows behind the view boards.
-- test_to_train: Test rows for each training row, which corrects the variance between folds.
-- df: Degrees of freedom of the variance between replicates.
-- group_df: Degrees of freedom for DeLong's test on grouped rows; NULL without groups.
-- method: Where variances come from: patients, sites, corrected_t or single.
-- widening: The factor that inflates those variances; NULL when they rest on the stored replicates
-- alone.
-- method_df: Their degrees of freedom; NULL for the normal distribution.
-- reach: How many times the patients of one repeat all repeats test. Above 1 for holdouts and bootstraps only.
-- class_widening: The factor on the variance of a proportion; NULL when there is none.
-- weighs_parts: Whether a mean over folds or sites is weighted by their size.
-- pools_scores: Whether an existing score's AUC was taken from all folds' rows together.
-- clustering: The design effect that is assumed where a cell has few events; NULL for the worst possible.
-- influence_samples: The bootstrap samples behind the influences of a metric that has no formula for them.
-- bootstrap_samples: The bootstrap samples behind a variance on a single test set.
-- simulations: The normal samples behind the correction for picking the winner.
-- max_influence_parts: Under bootstrap validation, influences are from at most this many test parts.
CREATE TABLE _boards (
    run_id INTEGER, board_id INTEGER, dataset VARCHAR, validation VARCHAR, kind VARCHAR,
    folds INTEGER, repeats INTEGER, test_share DOUBLE, validation_share DOUBLE,
    inner_folds INTEGER, grouped BOOLEAN, splits_digest VARCHAR,
    test_to_train DOUBLE, df INTEGER, group_df INTEGER, method VARCHAR, widening DOUBLE,
    method_df INTEGER, reach DOUBLE, class_widening DOUBLE, weighs_parts BOOLEAN, pools_scores BOOLEAN,
    clustering DOUBLE, influence_samples INTEGER, bootstrap_samples INTEGER, simulations INTEGER,
    max_influence_parts INTEGER
);

-- The rows behind the view folds.
-- left_out: Rows kept out of the test part, as their patient is in the training rows.
-- weight: The fold's weight in the mean AUC, and in the mean of the folds' curves.
CREATE TABLE _folds (
    run_id INTEGER, board_id INTEGER, repeat INTEGER, fold INTEGER, fold_name VARCHAR,
    train_size BIGINT, test_size BIGINT, left_out BIGINT, weight DOUBLE
);

-- The rows behind the view splits.
CREATE TABLE _splits (
    run_id INTEGER, board_id INTEGER, repeat INTEGER, fold INTEGER, row_id INTEGER
);

-- Each tested row's status at the first horizon of a time to event, with its inverse probability of
-- censoring weights (IPCW). A weight is 0 for a patient who was lost before the horizon, and NULL where
-- follow-up ends before it for everyone.
-- subgroup: The subgroup whose rows the weights are estimated from; NULL for the whole board.
-- event: Whether the patient had the event by the horizon.
-- ipcw: The weight among all those rows.
-- fold_ipcw: The weight among those of them that are in the same fold.
CREATE TABLE _horizon_statuses (
    run_id INTEGER, board_id INTEGER, subgroup VARCHAR, repeat INTEGER, row_id INTEGER, event BOOLEAN,
    ipcw DOUBLE, fold_ipcw DOUBLE
);

-- The rows behind the view configs.
-- is_score: Whether its one model is an existing score.
-- is_fixed: Whether it is an existing score that no training row changes.
-- methods: The sentences that a Methods section states about its models.
-- is_imported: Whether its predictions were made elsewhere.
CREATE TABLE _configs (
    run_id INTEGER, board_id INTEGER, config_id INTEGER, config VARCHAR, imputer VARCHAR,
    outliers VARCHAR, scaler VARCHAR, selector VARCHAR, resampler VARCHAR, model VARCHAR,
    calibration VARCHAR, threshold VARCHAR, description VARCHAR, status VARCHAR, reason VARCHAR,
    is_score BOOLEAN, is_fixed BOOLEAN, methods VARCHAR[], is_imported BOOLEAN, is_primary_model BOOLEAN
);

-- What each step of a board's configs is, from which reports name it.
-- axis: The axis of the matrix, such as model or imputer.
-- name: The step's value on that axis, or the name of an ensemble's member.
-- title: What it is, such as "a random forest", or the name of the user's class.
-- is_own: Whether the user supplied its class.
-- imputations: How many imputations it makes; NULL unless it is multiple imputation.
CREATE TABLE _step_titles (
    run_id INTEGER, board_id INTEGER, axis VARCHAR, name VARCHAR, title VARCHAR, is_own BOOLEAN,
    imputations INTEGER
);
