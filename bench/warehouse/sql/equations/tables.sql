-- The rows behind the view equations.
CREATE TABLE _equations (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    errors VARCHAR, no_errors_after VARCHAR, imputations INTEGER, reason VARCHAR, link VARCHAR,
    clipped_at DOUBLE
);

-- The rows behind the view proportional_hazards.
-- chi2: The score test's statistic.
-- df: Its degrees of freedom.
CREATE TABLE _hazard_tests (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    term VARCHAR, chi2 DOUBLE, df INTEGER
);

-- The rows behind the view coefficients.
CREATE TABLE _coefficients (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    term VARCHAR, coefficient DOUBLE, standard_error DOUBLE, low DOUBLE, high DOUBLE,
    features VARCHAR[], categories VARCHAR[], levels VARCHAR[]
);

-- The rows behind the view equation_variables.
CREATE TABLE _equation_variables (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    variable VARCHAR, features VARCHAR[], patients BIGINT, knots DOUBLE[],
    reference_level VARCHAR, other_levels VARCHAR, imputed VARCHAR
);

-- The rows behind the view spline_effects.
CREATE TABLE _spline_effects (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    variable VARCHAR, value DOUBLE, reference DOUBLE, coefficient DOUBLE, standard_error DOUBLE,
    low DOUBLE, high DOUBLE
);

-- The rows behind the view effects.
-- low_value: The value of a number that the effect starts from.
-- high_value: The value that it goes to.
-- level: The level of a category.
-- held_features: The features that it interacts with.
-- held_values: The value at which each of them is held.
CREATE TABLE _feature_effects (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    feature VARCHAR, low_value DOUBLE, high_value DOUBLE, level VARCHAR, reference_level VARCHAR,
    held_features VARCHAR[], held_values VARCHAR[], coefficient DOUBLE, standard_error DOUBLE,
    low DOUBLE, high DOUBLE
);

-- The rows behind the view term_tests.
-- test: overall, nonlinear or interaction.
-- chi2: The test's statistic.
-- df: Its degrees of freedom.
CREATE TABLE _term_tests (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    feature VARCHAR, test VARCHAR, chi2 DOUBLE, df INTEGER, p_value DOUBLE
);

-- The rows behind the view competing_coefficients.
CREATE TABLE _competing_coefficients (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    term VARCHAR, coefficient DOUBLE, standard_error DOUBLE, low DOUBLE, high DOUBLE,
    features VARCHAR[], categories VARCHAR[], levels VARCHAR[]
);

-- The rows behind the view baseline_hazards.
-- cause: event, or competing for all the competing events together.
-- step: The number of the interval, from 1.
-- time: The end of the interval; NULL where that is a patient's own time.
-- cumulative_hazard: The cumulative hazard by then, where every term is 0.
CREATE TABLE _baseline_hazards (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    cause VARCHAR, step INTEGER, time DOUBLE, cumulative_hazard DOUBLE
);
