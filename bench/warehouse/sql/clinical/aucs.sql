-- Adds DeLong's placement to each row: the share of its fold's other class that it is ordered rightly
-- against, with ties counted half. own and others are the sizes of the two classes. It takes the
-- name of a table with cell, repeat, fold, positive, probability and known, and drops folds of one class.
CREATE MACRO _placements(table_of_rows) AS TABLE
WITH tied AS (
    SELECT
        cell, repeat, fold, probability, sum(known * positive::INTEGER) AS positives,
        sum(known * (NOT positive)::INTEGER) AS negatives
    FROM query_table(table_of_rows)
    GROUP BY cell, repeat, fold, probability
), ordered AS (
    SELECT
        cell, repeat, fold, probability,
        sum(positives) OVER part AS m, sum(negatives) OVER part AS n,
        (sum(negatives) OVER up_to - negatives / 2) / n AS negatives_below,
        1 - (sum(positives) OVER up_to - positives / 2) / m AS positives_above
    FROM tied
    WINDOW
        part AS (
            PARTITION BY cell, repeat, fold ORDER BY probability
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
        ),
        up_to AS (PARTITION BY cell, repeat, fold ORDER BY probability ROWS UNBOUNDED PRECEDING)
)
SELECT
    given.*, CASE WHEN positive THEN m ELSE n END AS own, m + n - own AS others,
    CASE WHEN positive THEN negatives_below ELSE positives_above END AS placement
FROM query_table(table_of_rows) given JOIN ordered USING (cell, repeat, fold, probability)
WHERE m > 0 AND n > 0 AND known > 0;

-- The AUC in each cell, with the interval that the view scores gives an AUC. It takes the name of a
-- table with the columns of _with_censoring, then their board's row of _boards, and whether
-- they are the baseline's.
CREATE MACRO _aucs(table_of_cells, board, is_baseline) AS TABLE
WITH placed AS MATERIALIZED (
    SELECT *, sum(known * placement) OVER (PARTITION BY cell, repeat, fold) / (own + others) AS auc
    FROM _placements(table_of_cells)
), of_fold AS (
    SELECT cell, repeat, fold, any_value(auc) AS auc FROM placed GROUP BY cell, repeat, fold
), of_cell AS (
    SELECT cell, avg(auc) AS estimate, count(*) AS parts, var_samp(auc) AS between_folds
    FROM of_fold
    GROUP BY cell
),
-- Runs of format 1 take each fold alone, and average the folds' variances.
of_class AS (
    SELECT
        cell, patient, positive, repeats, estimate, parts, between_folds,
        CASE WHEN board['method'] IS NULL THEN [repeat, fold] END AS alone,
        count(*) AS turns, count(DISTINCT row_id) AS distinct_rows, sum(known) AS mass,
        sum(known * (placement - CASE WHEN board['method'] = 'sites' THEN auc ELSE estimate END) / own / parts)
            AS influence,
        CASE WHEN min(least(own, others)) > 1 THEN sum((placement - auc) / sqrt(abs(own * (own - 1)))) END
            AS in_fold
    FROM placed JOIN of_cell USING (cell)
    GROUP BY ALL
), of_patient AS (
    SELECT
        cell, repeats, estimate, parts, between_folds, alone, sum(in_fold) AS in_fold,
        sum(influence * sqrt(1 + 1 / greatest(class_rows - 1, 1))) AS influence,
        sum(mass) FILTER (positive) AS ill, sum(mass) FILTER (NOT positive) AS well
    FROM (
        SELECT
            *, pow(sum(turns) OVER alike, 2) / sum(turns * turns / distinct_rows) OVER alike AS class_rows
        FROM of_class
        WINDOW alike AS (PARTITION BY cell, positive)
    )
    GROUP BY cell, repeats, estimate, parts, between_folds, alone, patient
), counted AS (
    SELECT
        cell, estimate, parts, between_folds, board['method'] IS NULL AS is_old,
        board AS its_board, is_baseline AS is_exact,  -- DuckDB 1.3 reuses no alias of an argument.
        -- Kish's effective numbers, as if a group's rows were all alike.
        pow(sum(ill), 2) / sum(ill * ill) / CASE WHEN board['method'] IS NULL THEN repeats ELSE 1 END AS m,
        pow(sum(well), 2) / sum(well * well) / CASE WHEN board['method'] IS NULL THEN repeats ELSE 1 END AS n,
        sum(influence * influence) AS of_patients,
        sum(in_fold * in_fold) / count(DISTINCT alone) FILTER (in_fold IS NOT NULL) AS within_fold
    FROM of_patient
    GROUP BY cell, repeats, estimate, parts, between_folds
), varied AS (
    SELECT
        cell, estimate, is_old, m, n,
        CASE
            WHEN is_old AND its_board['folds'] > 1 AND parts > 1 THEN 'corrected_t'
            WHEN is_exact AND NOT is_old THEN 'exact'
            WHEN is_old OR parts = 1 THEN 'delong'
            ELSE its_board['method']
        END AS plain,
        CASE
            WHEN plain = 'corrected_t' THEN _replicate_error(between_folds, parts, its_board['test_to_train'])
            WHEN plain = 'sites' THEN sqrt(
                between_folds / parts + its_board['widening'] * (between_folds / parts + of_patients)
            )
            WHEN plain = 'patients' THEN sqrt(its_board['widening'] * of_patients)
            ELSE sqrt(CASE WHEN is_old THEN within_fold ELSE of_patients END)
        END AS error,
        CASE
            WHEN plain IN ('corrected_t', 'sites') THEN least(parts - 1, its_board['df'])
            WHEN plain = 'patients' OR its_board['grouped'] OR NOT is_old AND least(m, n) < 10
            THEN greatest(floor(least(m, n) + 1e-9) - 1, 1)
        END AS df,
        CASE WHEN error > 1e-12 THEN estimate * (1 - estimate) / error / error END AS own_size,
        own_size IS NULL OR plain <> 'corrected_t' AND own_size * least(estimate, 1 - estimate) < 5 AS capped,
        capped OR plain = 'delong' AND least(m, n) < 10 AS floored
    FROM counted
), sized AS (
    SELECT
        cell, estimate, error, coalesce(q.t, _z()) AS t,
        plain || CASE WHEN floored AND NOT is_old AND plain IN ('delong', 'corrected_t') THEN '_wilson' ELSE '' END
            AS method,
        CASE
            -- Hanley and McNeil's variance, as Newcombe made it symmetric.
            WHEN is_old THEN m * n / (1 + greatest((m + n) / 2 - 1, 0)
                * ((1 - estimate) / (2 - estimate) + estimate / (1 + estimate)))
            WHEN capped THEN least(own_size, 3 * least(m, n))
            WHEN floored OR plain IN ('patients', 'sites') THEN own_size
        END AS size
    FROM varied LEFT JOIN _t_quantiles q ON q.df = _tabled(varied.df)
)
SELECT
    cell, estimate, _limit(estimate, error, size, t, method, 0, 1, -1) AS ci_low,
    _limit(estimate, error, size, t, method, 0, 1, 1) AS ci_high, method
FROM sized;
