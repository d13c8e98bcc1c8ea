-- The rows behind the view predictions. A key would double its size.
-- actual: The row's class or status, as a position in classes, from 0.
-- predicted: The class predicted, as a position in classes, from 0.
-- probabilities: One for each of three or more classes, or of two or more horizons.
CREATE TABLE _predictions (
    run_id INTEGER, config_id INTEGER, repeat INTEGER, fold INTEGER, row_id INTEGER,
    actual SMALLINT, predicted SMALLINT, probability DOUBLE, probabilities DOUBLE[],
    predicted_value DOUBLE, prediction_low DOUBLE, prediction_high DOUBLE
);

-- One row for each fold of each config.
-- margin: Half the width of a prediction interval, as format 2 stored it. No view reads it.
CREATE TABLE _fits (
    run_id INTEGER, config_id INTEGER, repeat INTEGER, fold INTEGER, chosen_threshold DOUBLE,
    reason VARCHAR, margin DOUBLE
);

-- The rows behind the view recalibrations.
-- output: The class or horizon.
-- intercept: The intercept on the logit scale.
-- slope: The factor on the logit.
CREATE TABLE _sigmoids (
    run_id INTEGER, config_id INTEGER, repeat INTEGER, fold INTEGER, output VARCHAR,
    intercept DOUBLE, slope DOUBLE
);

-- The rows behind the view timings.
CREATE TABLE _timings (
    run_id INTEGER, config_id INTEGER, repeat INTEGER, fold INTEGER, stage VARCHAR, seconds DOUBLE
);

-- One row for each pipeline of a fold: a config's only model, or a member of its ensemble.
-- counts_before: Training rows of each class that reached the resampler.
-- counts_after: Training rows of each class that left it.
-- selected: Positions of the features that the selector kept, from 0.
-- importances: The model's own, one for each feature.
-- importance_kind: importance or coefficient.
CREATE TABLE _members (
    run_id INTEGER, config_id INTEGER, repeat INTEGER, fold INTEGER, member VARCHAR,
    params VARCHAR, inner_score DOUBLE, weight DOUBLE, counts_before BIGINT[],
    counts_after BIGINT[], outliers_removed BIGINT, selected INTEGER[], importances DOUBLE[],
    importance_kind VARCHAR
);

-- The rows behind the view chosen_parameters.
CREATE TABLE _parameters (
    run_id INTEGER, config_id INTEGER, repeat INTEGER, fold INTEGER, member VARCHAR,
    parameter VARCHAR, value VARCHAR, tuned BOOLEAN
);

-- The rows behind the view candidates.
CREATE TABLE _candidates (
    run_id INTEGER, config_id INTEGER, repeat INTEGER, fold INTEGER, member VARCHAR,
    candidate INTEGER, params VARCHAR, inner_score DOUBLE, chosen BOOLEAN
);
