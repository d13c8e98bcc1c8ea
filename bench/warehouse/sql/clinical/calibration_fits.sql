-- The rows behind the view calibration_fits.
-- slope: The calibration slope.
-- slope_low: The lower limit of its 95% confidence interval.
-- slope_high: The upper confidence limit.
-- intercept: The calibration intercept.
-- intercept_low: The lower limit of its 95% confidence interval.
-- intercept_high: The upper confidence limit.
-- clipped: The share of probabilities that were clipped.
CREATE TABLE _calibration_fits (
    run_id INTEGER, config_id INTEGER, slope DOUBLE, slope_low DOUBLE, slope_high DOUBLE, intercept DOUBLE,
    intercept_low DOUBLE, intercept_high DOUBLE, clipped DOUBLE
);

-- The calibration slope and intercept of each config of two classes, by logistic regression of the
-- outcome on the predicted log odds. The slope is that of the view scores, and the intercept is
-- estimated by the same rule. Probabilities are clipped as for log loss, 2.2e-16 from 0 and 1.
-- slope: The calibration slope. 1 is ideal, and less means that the risks are too extreme. NULL
-- when the predictions separate the classes, or are constant within each fold.
-- slope_low: The lower limit of its 95% confidence interval.
-- slope_high: The upper confidence limit.
-- intercept: The calibration intercept, with the slope fixed at 1. 0 is ideal, and less means that
-- the risks are too high.
-- intercept_low: The lower limit of its 95% confidence interval.
-- intercept_high: The upper confidence limit.
-- clipped: The share of probabilities that were clipped. If those predictions are wrong, they
-- strongly affect both estimates.
CREATE VIEW calibration_fits AS
SELECT k.* EXCLUDE (board_id, config_id), f.* EXCLUDE (run_id, config_id)
FROM _keys k JOIN _calibration_fits f USING (run_id, config_id);
