-- One config's test predictions that have a prediction interval, as trials for _shares. A trial
-- succeeds when the interval holds the observed value, and its probability is the interval's width.
CREATE MACRO _interval_trials(of_run, of_config) AS TABLE
SELECT
    t.* REPLACE (p.prediction_high - p.prediction_low AS probability),
    t.actual_value BETWEEN p.prediction_low AND p.prediction_high AS success,
    success::INTEGER AS pseudo, t.weight AS known
FROM _tested(of_run, of_config) t JOIN _predictions p USING (repeat, fold, row_id)
WHERE p.run_id = of_run AND p.config_id = abs(of_config) AND p.prediction_low IS NOT NULL;

-- How well each config's 95% conformal prediction intervals did on the test rows. A config with too
-- few training rows for an interval has no row.
-- coverage: The share of observed values that lay within their interval. ci_low and ci_high are its
-- confidence limits.
-- width: The mean width of the intervals, in the outcome's unit.
CREATE VIEW prediction_intervals AS
SELECT k.* EXCLUDE (board_id, config_id), covered.*
FROM _value_keys k, LATERAL (
    WITH tried AS (SELECT *, 0 AS cell FROM _interval_trials(k.run_id, k.config_id))
    SELECT trials AS patients, estimate AS coverage, ci_low, ci_high, method, mean_probability AS width
    FROM _shares('tried')
) covered;

-- The same as prediction_intervals, in each subgroup that the suite declares.
-- coverage: The share of observed values that lay within their interval. ci_low and ci_high are its
-- confidence limits.
-- width: The mean width of the intervals, in the outcome's unit.
CREATE VIEW subgroup_prediction_intervals AS
SELECT k.* EXCLUDE (board_id, config_id), covered.*
FROM _value_keys k, LATERAL (
    WITH tried AS (
        FROM _interval_trials(k.run_id, k.config_id) JOIN (
            SELECT subgroup AS cell, unnest(row_ids) AS row_id
            FROM _subgroups s
            WHERE s.run_id = k.run_id AND s.dataset = k.dataset
        ) USING (row_id)
    )
    SELECT
        cell AS subgroup, trials AS patients, estimate AS coverage, ci_low, ci_high, method,
        mean_probability AS width
    FROM _shares('tried')
) covered;
