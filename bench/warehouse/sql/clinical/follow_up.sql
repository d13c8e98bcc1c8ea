-- The follow-up of the development and external cohorts, for each data set with a time to event.
-- cohort: development or external.
-- horizon: The first horizon.
-- patients: The number of rows in the cohort.
-- events: Rows with the event, at any time.
-- competing_events: Rows with a competing event, at any time.
-- censored: Rows with neither kind of event.
-- censored_before_horizon: Censored rows whose follow-up ends before the horizon.
-- median_follow_up: The median follow-up by the reverse Kaplan-Meier method. NULL when that curve
-- does not fall to one half.
-- follow_up_q1: The lower quartile of follow-up, by the same method.
-- follow_up_q3: The upper quartile.
-- observed: The Aalen-Johansen estimate of the risk by the horizon. ci_low and ci_high are its
-- confidence limits.
CREATE VIEW follow_up AS
SELECT k.*, cohorts.*
FROM _dataset_keys k JOIN _datasets d USING (run_id, dataset), LATERAL (
    WITH enrolled AS MATERIALIZED (
        SELECT
            CASE WHEN external THEN 'external' ELSE 'development' END AS cell, r.follow_up, actual AS status,
            d.horizons[1] AS horizon, actual = 1 AND r.follow_up <= d.horizons[1] AS positive,
            coalesce(weight, 1) AS weight, 1 AS stands_for, coalesce(group_id, row_id) AS unit, group_id IS NOT NULL AS clustered,
            0 AS repeat, 1 AS repeats, 1 AS reach, true AS is_weighted, NULL::DOUBLE AS probability,
            (SELECT max(clustering) FROM _boards b WHERE b.run_id = k.run_id AND b.dataset = k.dataset) AS clustering
        FROM _rows r
        WHERE r.run_id = k.run_id AND r.dataset = k.dataset AND d.has_horizon
    ), ends AS (
        SELECT
            cell, follow_up, sum(weight * (status = 0)::INTEGER) AS ended,
            sum(sum(weight)) OVER (PARTITION BY cell ORDER BY follow_up DESC) AS at_risk
        FROM enrolled
        GROUP BY cell, follow_up
    ), reversed AS (
        SELECT *, round(product(1 - ended / at_risk) OVER (PARTITION BY cell ORDER BY follow_up), 12) AS still
        FROM ends
    ), quartiles AS (
        SELECT
            cell, min(follow_up) FILTER (still <= 0.5) AS median_follow_up,
            min(follow_up) FILTER (still <= 0.75) AS follow_up_q1,
            min(follow_up) FILTER (still <= 0.25) AS follow_up_q3
        FROM reversed
        GROUP BY cell
    ), counted AS (
        SELECT
            cell, horizon, count(*) AS patients, count(*) FILTER (status = 1) AS events,
            count(*) FILTER (status = 2) AS competing_events, count(*) FILTER (status = 0) AS censored,
            count(*) FILTER (status = 0 AND follow_up < horizon) AS censored_before_horizon
        FROM enrolled
        GROUP BY cell, horizon
    )
    SELECT cell AS cohort, counted.* EXCLUDE (cell), quartiles.* EXCLUDE (cell), observed, ci_low, ci_high
    FROM counted JOIN quartiles USING (cell) JOIN _observed_risks('enrolled') USING (cell)
) cohorts;
