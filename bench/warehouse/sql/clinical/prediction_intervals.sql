-- How well each config's 95% conformal prediction intervals did on the test rows. A config with too
-- few training rows for an interval has no row.
-- coverage: The share of observed values that lay within their interval. The limits are of this share.
-- width: The mean width of the intervals, in the outcome's unit.
CREATE VIEW prediction_intervals AS
SELECT k.* EXCLUDE (board_id, config_id), covered.*
FROM _value_keys k, LATERAL (
    WITH tried AS (
        SELECT
            t.* REPLACE (2 * margin AS probability), 0 AS cell, abs(residual) <= margin AS success,
            success::INTEGER AS pseudo, weight AS known
        FROM _tested(k.run_id, k.config_id) t JOIN _fits f USING (repeat, fold)
        WHERE f.run_id = k.run_id AND f.config_id = k.config_id AND margin IS NOT NULL
    )
    SELECT trials AS patients, estimate AS coverage, ci_low, ci_high, method, mean_probability AS width
    FROM _shares('tried')
) covered;
