-- The share of successes in each cell, with Clopper and Pearson's confidence interval. Under groups,
-- sites, weights or censoring, that is taken at the effective size (Korn and Graubard).
-- It takes the name of a table of trials: the columns of _tested, with cell and success, and with
-- known and pseudo as _aalen_johansen_terms gives them. Successes and trials stay counts. One row
-- may stand for several like patients, and then has their whole weight.
CREATE MACRO _shares(table_of_trials) AS TABLE
WITH of_unit AS (
    SELECT
        cell, repeats, reach, clustered, is_weighted, repeat, unit, max(stands_for) AS m, sum(stands_for) AS n,
        sum(stands_for * success::INTEGER) AS k, sum(weight * pseudo) AS hits, sum(weight) AS tries,
        sum(weight * probability) AS risk, sum(known) AS seen, sum(known * success::INTEGER) AS seen_hits,
        any_value(clustering) * sum(known * known / stands_for) AS assumed
    FROM query_table(table_of_trials)
    GROUP BY cell, repeats, reach, clustered, is_weighted, repeat, unit
), of_repeat AS (
    SELECT
        cell, repeats, reach, clustered, is_weighted, sum(m) AS units, sum(n) AS all_n, sum(k) AS all_k,
        sum(tries) AS all_tries, sum(risk) AS all_risk, sum(seen) AS all_seen, sum(seen_hits) AS all_hits,
        _within(sum(hits) / all_tries, 0, 1) AS share, pow(all_n / all_tries, 2) AS scale,
        scale * (sum(hits * hits / m) - 2 * share * sum(hits * tries / m) + share * share * sum(tries * tries / m))
            AS between_units,
        greatest(scale * sum(seen * seen / m) / all_n, 1) AS worst,
        greatest(least(scale * sum(assumed) / all_n, worst), 1) AS prior
    FROM of_unit
    GROUP BY cell, repeats, reach, clustered, is_weighted, repeat
), of_cell AS (
    SELECT
        cell, reach, clustered, is_weighted, sum(all_k) / repeats AS successes, sum(all_n) / repeats AS trials,
        sum(all_risk) / sum(all_tries) AS mean_probability,
        _within(sum(all_hits) / sum(all_seen), 0, 1) AS estimate,
        greatest(floor(sum(units) / repeats) - 1, 1) AS df,
        -- Few events say little about how they cluster, so one more is counted, with the design effect prior.
        avg(CASE WHEN units = 1 THEN prior ELSE _within(
            (between_units * units / (units - 1) + prior * prior) / (all_n * share * (1 - share) + prior),
            1, CASE WHEN NOT is_weighted THEN worst END
        ) END) AS design_effect
    FROM of_repeat
    GROUP BY cell, repeats, reach, clustered, is_weighted
), sized AS (
    SELECT *, trials * reach / design_effect * CASE WHEN clustered THEN pow(_z() / q.t, 2) ELSE 1 END AS size
    FROM of_cell JOIN _t_quantiles q ON q.df = _tabled(of_cell.df)
)
SELECT
    cell, successes, trials, mean_probability, estimate,
    clopper_pearson_low(estimate * size, size, 0.95) AS ci_low,
    clopper_pearson_high(estimate * size, size, 0.95) AS ci_high,
    CASE
        WHEN is_weighted THEN 'korn_graubard'
        WHEN clustered THEN 'clopper_pearson_grouped'
        ELSE 'clopper_pearson'
    END AS method
FROM sized;
