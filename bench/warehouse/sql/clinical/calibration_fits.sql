-- The probability that log odds stand for.
CREATE MACRO _expit(log_odds) AS 1 / (1 + exp(least(-log_odds, 700)));

-- Two fits of the outcome on a + b * x in each cell, where x is the predicted log odds: one with a
-- free slope, and one with b held at 1. It takes the name of a table with the columns of _tested,
-- and cell, and gives its rows for each fit that exists, with what the variances need.
CREATE MACRO _recalibrations(table_of_cases, with_held) AS TABLE
WITH RECURSIVE points AS (
    SELECT
        * EXCLUDE (residual), positive::INTEGER AS y, _within(probability, pow(2, -52), 1 - pow(2, -52)) AS p,
        ln(p / (1 - p)) AS x
    FROM query_table(table_of_cases)
), overview AS (
    SELECT
        cell, count(DISTINCT y) = 2 AS has_both,
        max(x) FILTER (positive) > min(x) FILTER (NOT positive)
            AND max(x) FILTER (NOT positive) > min(x) FILTER (positive)
            AND count(DISTINCT (repeat, fold, x)) > count(DISTINCT (repeat, fold)) AS has_slope
    FROM points
    GROUP BY cell
), newton (cell, step, free, a, b, moved) AS (
    SELECT cell, 0, free, 0::DOUBLE, (NOT free)::INTEGER::DOUBLE, 1::DOUBLE
    FROM overview CROSS JOIN (VALUES (true), (false)) AS fits (free)
    WHERE has_both AND CASE WHEN free THEN has_slope ELSE with_held END
    UNION ALL
    SELECT cell, step + 1, free, a + move_a, b + move_b, abs(move_a) + abs(move_b)
    FROM (
        SELECT
            cell, step, free, a, b, sum(residual) AS score_a, sum(residual * x) AS score_b,
            sum(w) AS aa, sum(w * x) AS ab, sum(w * x * x) AS bb,
            CASE WHEN free THEN (aa * score_b - ab * score_a) / (aa * bb - ab * ab) ELSE 0 END AS move_b,
            -- A held slope can start far off, where a full step would overshoot.
            CASE WHEN free THEN (score_a - ab * move_b) / aa ELSE _within(score_a / aa, -1, 1) END
                AS move_a
        FROM (
            SELECT n.*, x, _expit(a + b * x) AS mu, weight * mu * (1 - mu) AS w, weight * (y - mu) AS residual
            FROM newton n JOIN points USING (cell)
            WHERE moved > 1e-8 AND step < 100
        )
        GROUP BY cell, step, free, a, b
    )
)
SELECT
    points.*, free, a, b, _expit(a + b * x) AS mu, weight * mu * (1 - mu) AS w, weight * (y - mu) AS residual,
    -- The part of the estimate's regressor that the other term cannot account for.
    CASE WHEN free THEN x - sum(w * x) OVER fit / sum(w) OVER fit ELSE 1 END AS lever
FROM newton JOIN points USING (cell)
WHERE moved <= 1e-8
WINDOW fit AS (PARTITION BY cell, free);

-- The calibration slope and intercept of each config, by logistic regression of the outcome on the
-- predicted log odds. Probabilities are clipped as for log loss, 2.2e-16 from 0 and 1. Repeats share
-- the weight of one row. With groups or sites, the larger of the plain and clustered errors is used.
-- Under sampling weights it is the sandwich error. Where folds train each other, the variance is
-- widened as in the view scores. A time to event has no rows: its slope is in the view scores.
-- slope: 1 is right, and less means that the risks are too extreme. NULL when the predictions
-- separate the classes, or are constant within each fold.
-- slope_low: The lower limit of its 95% interval.
-- slope_high: The upper limit.
-- intercept: With the slope held at 1. 0 is right, and less means that the risks are too high.
-- intercept_low: The lower limit of its 95% interval.
-- intercept_high: The upper limit.
-- clipped: The share of probabilities that were clipped. When wrong, these sway both figures.
CREATE VIEW calibration_fits AS
SELECT k.* EXCLUDE (board_id, config_id), fitted.*
FROM _risk_keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _config_boards USING (run_id, config_id), LATERAL (
    WITH cases AS (
        SELECT *, 0 AS cell FROM _tested(k.run_id, k.config_id)
    ), overview AS (
        SELECT
            avg((least(probability, 1 - probability) < pow(2, -52))::INTEGER) AS clipped,
            CASE WHEN bool_or(clustered OR is_weighted) THEN count(DISTINCT unit) END AS units,
            bool_or(is_weighted) AS is_weighted
        FROM cases
    ), of_unit AS (
        SELECT
            free, a, b, repeats / reach AS turns, sum(w * lever * lever) AS information,
            sum(residual * lever) AS score
        FROM _recalibrations('cases', true)
        GROUP BY free, a, b, turns, repeat, unit
    ), variances AS (
        SELECT
            free, CASE WHEN free THEN b ELSE a END AS value, turns / sum(information) AS plain,
            plain * plain * sum(score * score) / turns AS robust
        FROM of_unit
        GROUP BY free, a, b, turns
    ), margins AS (
        SELECT
            free, value, clipped,
            CASE
                WHEN units IS NULL THEN _z() * sqrt(plain)
                ELSE q.t * sqrt(greatest(CASE WHEN NOT is_weighted THEN plain END, robust * units / (units - 1)))
            END * sqrt(CASE WHEN board['method'] = 'patients' THEN board['widening'] ELSE 1 END) AS margin
        FROM variances CROSS JOIN overview
        LEFT JOIN _t_quantiles q ON q.df = _tabled(units - 1)
    )
    SELECT
        max(value) FILTER (free) AS slope,
        max(value - margin) FILTER (free) AS slope_low,
        max(value + margin) FILTER (free) AS slope_high,
        max(value) FILTER (NOT free) AS intercept,
        max(value - margin) FILTER (NOT free) AS intercept_low,
        max(value + margin) FILTER (NOT free) AS intercept_high,
        max(clipped) AS clipped
    FROM margins
) fitted
WHERE d.positive IS NOT NULL;
