-- One row for each method on each explained fold of a config.
-- method: shap, lime, permutation or ablation.
-- n_rows: The test rows that were explained.
CREATE TABLE _explanations (
    run_id INTEGER, explanation_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR,
    method VARCHAR, repeat INTEGER, fold INTEGER, n_rows BIGINT, background_rows INTEGER,
    reason VARCHAR
);

-- The rows behind the view attributions.
-- class: The class whose probability is explained, as a position in classes, from 0.
-- value: The SHAP value or LIME weight.
-- weight: The row's sampling weight in means of the values; NULL without sampling weights.
CREATE TABLE _attributions (
    run_id INTEGER, explanation_id INTEGER, row_id INTEGER, position INTEGER, class SMALLINT,
    value DOUBLE, base_value DOUBLE, condition VARCHAR, r2 DOUBLE, weight DOUBLE
);

-- What shuffling or leaving out a feature or a group did to the metric of one fold.
-- std_error: The standard error of the importance, from a bootstrap of the fold's patients.
CREATE TABLE _drops (
    run_id INTEGER, explanation_id INTEGER, feature VARCHAR, members VARCHAR[], score_with DOUBLE,
    score_without DOUBLE, importance DOUBLE, std_error DOUBLE, direction DOUBLE, reason VARCHAR
);

-- The named groups of features, each of which has one SHAP value and one LIME weight.
-- position: That of its first feature, at which _attributions holds its values.
CREATE TABLE _feature_groups (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, position INTEGER, feature VARCHAR,
    members VARCHAR[]
);

-- The rows behind the view listed_rows.
CREATE TABLE _listed_rows (run_id INTEGER, dataset VARCHAR, validation VARCHAR, row_id INTEGER);
