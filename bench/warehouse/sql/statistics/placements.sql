-- Adds DeLong's placement to each row: the share of its fold's other class that it is ordered
-- correctly against, with ties counted half. own and others are the sizes of the two classes. It
-- takes the name of a table with cell, repeat, fold, positive and probability, and drops folds of
-- one class.
CREATE MACRO _placements(table_of_rows) AS TABLE
WITH tied AS (
    SELECT
        cell, repeat, fold, probability, count(*) FILTER (positive)::DOUBLE AS positives,
        count(*) FILTER (NOT positive)::DOUBLE AS negatives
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
WHERE m > 0 AND n > 0;
