-- The share of successes in each cell, with the interval that the view scores gives a proportion.
-- It takes the name of a table of trials: the columns of _tested, with cell and success.
CREATE MACRO _shares(table_of_trials) AS TABLE
WITH of_unit AS (
    SELECT
        cell, repeats, reach, clustered, repeat, unit, count(*) FILTER (success)::DOUBLE AS hits,
        count(*)::DOUBLE AS tries, sum(probability) AS risk
    FROM query_table(table_of_trials)
    GROUP BY cell, repeats, reach, clustered, repeat, unit
), of_repeat AS (
    SELECT
        cell, repeats, reach, clustered, count(*) AS units, sum(hits) AS all_hits, sum(tries) AS all_tries,
        sum(risk) AS all_risk, all_hits / all_tries AS share,
        sum(hits * hits) - 2 * share * sum(hits * tries) + share * share * sum(tries * tries)
            AS between_units,
        sum(tries * tries) / all_tries AS worst
    FROM of_unit
    GROUP BY cell, repeats, reach, clustered, repeat
), of_cell AS (
    SELECT
        cell, reach, clustered, sum(all_hits) / repeats AS successes, sum(all_tries) / repeats AS trials,
        sum(all_risk) / sum(all_tries) AS mean_probability,
        greatest(floor(sum(units) / repeats) - 1, 1) AS df,
        -- One more error is counted, of the worst kind, since few say little of how they cluster.
        avg(CASE WHEN units = 1 THEN worst ELSE least(worst, greatest(1,
            (between_units * units / (units - 1) + worst * worst)
                / (all_tries * share * (1 - share) + worst)
        )) END) AS design_effect
    FROM of_repeat
    GROUP BY cell, repeats, reach, clustered
), sized AS (
    SELECT
        of_cell.*, successes / trials AS estimate,
        trials * reach * CASE WHEN clustered THEN pow(_z() / q.t, 2) / design_effect ELSE 1 END AS size
    FROM of_cell JOIN _t_quantiles q ON q.df = _tabled(of_cell.df)
)
SELECT
    cell, successes, trials, mean_probability, estimate,
    clopper_pearson_low(estimate * size, size, 0.95) AS ci_low,
    clopper_pearson_high(estimate * size, size, 0.95) AS ci_high,
    CASE WHEN clustered THEN 'clopper_pearson_grouped' ELSE 'clopper_pearson' END AS method
FROM sized;
