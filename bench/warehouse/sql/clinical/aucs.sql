-- The AUC in each cell, with the interval that the view scores gives an AUC: the corrected t over
-- folds, or DeLong's where a repeat has one test part, widened to what the class counts allow.
-- It takes the name of a table with the columns of _tested, and cell, and then the
-- folds, test_to_train, df and grouped of its board.
CREATE MACRO _aucs(table_of_rows, board_folds, board_ratio, board_df, board_grouped) AS TABLE
WITH placed AS (
    SELECT
        cell, repeats, repeat, fold, patient, positive,
        count(*) OVER own_class AS own, count(*) OVER part - own AS others,
        -- The share of the other class that lies below this row, with ties counted half.
        (
            rank() OVER (part ORDER BY probability) - rank() OVER (own_class ORDER BY probability)
            + count(*) OVER (part ORDER BY probability) - count(*) OVER (own_class ORDER BY probability)
        ) / nullif(2 * others, 0) AS below,
        CASE WHEN positive THEN below ELSE 1 - below END AS placement
    FROM query_table(table_of_rows)
    WINDOW
        part AS (PARTITION BY cell, repeat, fold),
        own_class AS (PARTITION BY cell, repeat, fold, positive)
), centred AS (
    SELECT placed.*, avg(placement) OVER (PARTITION BY cell, repeat, fold) AS auc FROM placed
), of_patient AS (
    SELECT
        cell, repeats, repeat, fold, any_value(auc) AS auc, min(least(own, others)) AS fewest,
        sum((placement - centred.auc) / sqrt(greatest(own * (own - 1), 1))) AS influence,
        count(*) FILTER (positive) AS ill, count(*) FILTER (NOT positive) AS well
    FROM centred
    WHERE others > 0
    GROUP BY cell, repeats, repeat, fold, patient
), of_fold AS (
    SELECT
        cell, repeats, any_value(auc) AS auc,
        CASE WHEN min(fewest) > 1 THEN sum(influence * influence) END AS delong,
        sum(ill) AS ill_rows, sum(ill * ill) AS ill_squares,
        sum(well) AS well_rows, sum(well * well) AS well_squares
    FROM of_patient
    GROUP BY cell, repeats, repeat, fold
), each_cell AS (
    SELECT
        cell, avg(auc) AS estimate, count(*) AS parts, var_samp(auc) AS between_folds,
        avg(delong) AS within_fold, board_folds > 1 AND count(*) > 1 AS by_folds,
        -- Kish's effective numbers, as if a group's rows were all alike.
        pow(sum(ill_rows), 2) / sum(ill_squares) / repeats AS m,
        pow(sum(well_rows), 2) / sum(well_squares) / repeats AS n
    FROM of_fold
    GROUP BY cell, repeats
), sized AS (
    SELECT
        cell, estimate, by_folds,
        sqrt(CASE WHEN by_folds THEN between_folds * (1 / parts + board_ratio) ELSE within_fold END)
            AS error,
        CASE
            WHEN by_folds THEN least(parts - 1, board_df)
            WHEN board_grouped THEN greatest(floor(least(m, n)) - 1, 1)
        END AS df,
        m * n / (1 + greatest((m + n) / 2 - 1, 0)
            * ((1 - estimate) / (2 - estimate) + estimate / (1 + estimate))) AS size
    FROM each_cell
)
SELECT
    cell, estimate,
    greatest(0, least(estimate - coalesce(q.t, _z()) * error, _wilson(estimate, size, -_z()))) AS ci_low,
    least(1, greatest(estimate + coalesce(q.t, _z()) * error, _wilson(estimate, size, _z()))) AS ci_high,
    CASE WHEN by_folds THEN 'corrected_t' ELSE 'delong' END AS method
FROM sized LEFT JOIN _t_quantiles q ON q.df = _tabled(sized.df);
