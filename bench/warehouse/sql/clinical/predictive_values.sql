-- The lower limit of a / b for two independent estimates, from a's lower and b's upper limit
-- (Donner and Zou's MOVER). In this form it also holds when b is 0.
CREATE MACRO _ratio_low(a, a_low, b, b_high) AS CASE WHEN a_low = 0 THEN 0 ELSE
    a_low * (2 * a - a_low)
        / (a * b + sqrt(pow(a * b, 2) - a_low * (2 * a - a_low) * b_high * (2 * b - b_high)))
END;

-- The probability that a predicted class is correct, where a share `prior` of all rows belongs to
-- that class. It is predicted for a share `hit` of that class, and for a share `miss` of the other.
CREATE MACRO _posterior(prior, hit, miss) AS prior * hit / nullif(prior * hit + (1 - prior) * miss, 0);

-- Each config's sensitivity and specificity, each as a struct of value, low and high.
-- se: The sensitivity.
-- sp: The specificity.
CREATE VIEW _rates AS
SELECT
    run_id, config_id,
    any_value(rate) FILTER (metric = 'sensitivity') AS se,
    any_value(rate) FILTER (metric = 'specificity') AS sp
FROM (
    SELECT run_id, config_id, metric, {value: estimate, low: ci_low, high: ci_high} AS rate
    FROM _intervals
    WHERE site IS NULL AND metric IN ('sensitivity', 'specificity')
)
GROUP BY run_id, config_id;

-- The rate of the opposite event, as a struct of value, low and high.
CREATE MACRO _opposite(rate) AS {value: 1 - rate['value'], low: 1 - rate['high'], high: 1 - rate['low']};

-- _posterior with its limits, from two such structs. NULL when the class is never predicted.
CREATE MACRO _predictive(prior, hit, miss) AS
CASE WHEN prior > 0 AND prior < 1 AND hit['value'] + miss['value'] > 0 THEN {
    value: _posterior(prior, hit['value'], miss['value']),
    low: _posterior(prior, _ratio_low(hit['value'], hit['low'], miss['value'], miss['high']), 1),
    high: _posterior(prior, 1, _ratio_low(miss['value'], miss['low'], hit['value'], hit['high']))
} END;

-- The columns of the view predictive_values at any prevalences, given as a list such as [0.01, 0.05].
CREATE MACRO predictive_values_at(wanted) AS TABLE
WITH stated AS (
    SELECT
        k.*, se, sp, _opposite(se) AS missed, _opposite(sp) AS false_alarms,
        unnest(coalesce(wanted::DOUBLE[], r.prevalences)) AS prevalence
    FROM _risk_keys k
    JOIN _runs r USING (run_id)
    JOIN _rates USING (run_id, config_id)
), both_calls AS (
    SELECT
        stated.* EXCLUDE (board_id, config_id, se, sp, missed, false_alarms),
        _predictive(prevalence, se, false_alarms) AS yes,
        _predictive(1 - prevalence, sp, missed) AS no
    FROM stated
)
SELECT
    c.* EXCLUDE (yes, no), c.yes.value AS ppv, c.yes.low AS ppv_low, c.yes.high AS ppv_high,
    c.no.value AS npv, c.no.low AS npv_low, c.no.high AS npv_high
FROM both_calls c;

-- Each config's predictive values at the prevalences that its suite states. The confidence
-- intervals combine those of sensitivity and specificity.
-- prevalence: The share of positives in the population where the model would be used.
-- ppv: The positive predictive value. NULL when no row was predicted positive.
-- ppv_low: The lower limit of its 95% confidence interval.
-- ppv_high: The upper confidence limit.
-- npv: The negative predictive value. NULL when no row was predicted negative.
-- npv_low: The lower limit of its 95% confidence interval.
-- npv_high: The upper confidence limit.
CREATE VIEW predictive_values AS SELECT * FROM predictive_values_at(NULL);
