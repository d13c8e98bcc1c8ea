-- The rows behind the view points_items.
-- level: The level, or the value of a number that has only two.
CREATE TABLE _points_items (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    feature VARCHAR, at_least DOUBLE, below DOUBLE, level VARCHAR, points INTEGER,
    points_if_missing INTEGER
);

-- The rows behind the view points_risks.
-- risk: The predicted risk.
CREATE TABLE _points_risks (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    total INTEGER, horizon DOUBLE, risk DOUBLE
);

-- The rows behind the view nomograms.
-- value: A number's value at this tick.
-- level: The level, or the value of a number that has only two.
-- intercept: The linear predictor at 0 points.
-- slope: What one point adds to it.
CREATE TABLE _nomograms (
    run_id INTEGER, dataset VARCHAR, validation VARCHAR, config VARCHAR, position INTEGER,
    feature VARCHAR, value DOUBLE, level VARCHAR, points DOUBLE, intercept DOUBLE, slope DOUBLE
);
