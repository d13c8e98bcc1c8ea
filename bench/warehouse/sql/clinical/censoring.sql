-- Adds what the Aalen-Johansen estimate of each cell's own risk is made from. It takes the name of a
-- table with cell, weight, follow_up, horizon, status and positive. The estimate is both the mean of
-- positive weighted by known, and the mean of pseudo (the risk plus the row's influence on it) weighted
-- by weight. It does not depend on how censoring exactly at the horizon is counted. Both columns are
-- NULL where the cell's follow-up ends before the horizon. Without follow-up they are weight and positive.
CREATE MACRO _aalen_johansen_terms(table_of_patients) AS TABLE
WITH timed AS NOT MATERIALIZED (
    SELECT *, least(follow_up, horizon) AS exit, status = 0 AND follow_up < horizon AS is_lost
    FROM query_table(table_of_patients)
), exits AS (
    -- At a tie, events come before censoring.
    SELECT
        cell, exit, sum(weight * is_lost::INTEGER) AS lost, sum(weight * positive::INTEGER) AS events,
        sum(sum(weight)) OVER (
            PARTITION BY cell ORDER BY exit DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS later
    FROM timed
    WHERE follow_up IS NOT NULL
    GROUP BY cell, exit
), survived AS (
    SELECT *, coalesce(product(later / (later + lost)) OVER earlier, 1) AS uncensored
    FROM exits
    WINDOW earlier AS (PARTITION BY cell ORDER BY exit ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), foreseen AS (
    -- The risk of a patient who is lost now, from those who are followed further.
    SELECT
        *, sum(events / uncensored) OVER onward / (later + lost) AS ahead,
        bool_or(later IS NULL AND lost > 0) OVER (PARTITION BY cell) AS ends_early
    FROM survived
    WINDOW onward AS (PARTITION BY cell ORDER BY exit DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), curve AS (
    SELECT
        cell, exit, uncensored, ahead, ends_early,
        sum(ahead * lost / later) OVER (
            PARTITION BY cell ORDER BY exit ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS expected
    FROM foreseen
)
SELECT
    timed.* EXCLUDE (exit, is_lost),
    CASE WHEN ends_early THEN NULL WHEN is_lost THEN 0 ELSE weight / coalesce(uncensored, 1) END AS known,
    CASE WHEN is_lost THEN ahead ELSE positive::INTEGER * known / weight END - coalesce(expected, 0) AS pseudo
FROM timed LEFT JOIN curve USING (cell, exit);

-- The observed risk in each cell. It takes the name of a table with the columns of _tested, and cell.
CREATE MACRO _observed_risks(table_of_members) AS TABLE
WITH risk_trials AS (SELECT *, positive AS success FROM _aalen_johansen_terms(table_of_members))
SELECT
    cell, trials AS patients, successes AS positives, mean_probability, estimate AS observed, ci_low,
    ci_high, method
FROM _shares('risk_trials');
