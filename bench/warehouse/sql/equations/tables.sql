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
