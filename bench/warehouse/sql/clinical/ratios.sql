-- The ratio of two sums in each cell, with the variance that the view scores gives an estimate from
-- all folds' rows. It takes the names of two tables, and the row of _boards. The first has cell,
-- part, numerator and denominator. The second has one row for each cell: the number of patients n,
-- and the sums over them of the square of a patient's numerator (nn), of its product with their
-- denominator (nd), and of that one's square (dd).
CREATE MACRO _ratios(table_of_terms, table_of_squares, board) AS TABLE
WITH of_part AS (
    SELECT
        cell, sum(numerator) AS above, sum(denominator) AS below, sum(below) OVER (PARTITION BY cell) AS total,
        sum(above) OVER (PARTITION BY cell) / nullif(total, 0) AS estimate
    FROM query_table(table_of_terms)
    GROUP BY cell, part
), of_cell AS (
    SELECT
        cell, estimate, total, count(*) AS parts,
        sum(pow((above - estimate * below) / total, 2)) * parts / nullif(parts - 1, 0) AS apart
    FROM of_part
    WHERE estimate IS NOT NULL
    GROUP BY cell, estimate, total
), varied AS (
    SELECT
        cell, estimate, total,
        greatest(nn - 2 * estimate * nd + estimate * estimate * dd, 0) / (total * total) * n / nullif(n - 1, 0) AS within,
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
    FROM of_cell JOIN query_table(table_of_squares) USING (cell)
)
SELECT cell, estimate, total, coalesce(q.t, _z()) * sqrt(variance) AS margin
FROM varied LEFT JOIN _t_quantiles q ON q.df = _tabled(varied.df);
