-- The ratio of two sums in each cell, with the variance that the view scores gives an estimate from
-- all folds' rows. It takes the name of a table with cell, patient, part, numerator, denominator
-- and copies, which counts the patients who are just like this one, and their row of _boards.
CREATE MACRO _ratios(table_of_terms, board) AS TABLE
WITH terms AS MATERIALIZED (
    SELECT cell, patient, part, copies, numerator, denominator FROM query_table(table_of_terms)
), of_cell AS (
    SELECT
        cell, sum(copies * denominator) AS total, sum(copies * numerator) / nullif(total, 0) AS estimate
    FROM terms
    GROUP BY cell
), influences AS (
    SELECT cell, patient, part, copies, (numerator - estimate * denominator) / total AS influence
    FROM terms JOIN of_cell USING (cell)
    WHERE estimate IS NOT NULL
), of_patients AS (
    SELECT cell, sum(copies) AS n, sum(copies * moved * moved) * n / nullif(n - 1, 0) AS within
    FROM (SELECT cell, copies, sum(influence) AS moved FROM influences GROUP BY cell, patient, copies)
    GROUP BY cell
), of_parts AS (
    SELECT cell, count(*) AS parts, sum(moved * moved) * parts / nullif(parts - 1, 0) AS apart
    FROM (SELECT cell, sum(copies * influence) AS moved FROM influences GROUP BY cell, part)
    GROUP BY cell
), varied AS (
    SELECT
        cell, estimate, total,
        CASE
            WHEN board['method'] IN ('patients', 'single') THEN board['widening'] * within
            WHEN board['method'] = 'sites' AND parts > 1 THEN apart + board['widening'] * (apart + within)
            -- Stratified folds agree on the prevalence, so their spread is not enough alone.
            ELSE greatest(within, apart * (1 + parts * board['test_to_train']))
        END AS variance,
        CASE
            WHEN board['method'] = 'single' AND board['method_df'] IS NULL THEN NULL
            WHEN board['method'] IN ('patients', 'single') OR parts = 1
            THEN least(n - 1, board['method_df'])
            ELSE least(parts - 1, board['df'])
        END AS df
    FROM of_cell JOIN of_patients USING (cell) JOIN of_parts USING (cell)
)
SELECT cell, estimate, total, coalesce(q.t, _z()) * sqrt(variance) AS margin
FROM varied LEFT JOIN _t_quantiles q ON q.df = _tabled(varied.df);
