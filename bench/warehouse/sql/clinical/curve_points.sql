-- One config's steps along its curves: in each fold, one for each distinct probability.
CREATE MACRO _steps(of_run, of_config) AS TABLE
WITH tied AS (
    SELECT
        p.repeat, p.fold, p.probability AS cutoff,
        count(*) FILTER (p.actual = 1) AS new_tp, count(*) FILTER (p.actual = 0) AS new_fp
    FROM _predictions p
    WHERE p.run_id = of_run AND p.config_id = of_config
    GROUP BY p.repeat, p.fold, p.probability
)
SELECT
    tied.*, (sum(new_tp) OVER so_far)::BIGINT AS tp, (sum(new_fp) OVER so_far)::BIGINT AS fp,
    (sum(new_tp) OVER whole)::BIGINT AS positives, (sum(new_fp) OVER whole)::BIGINT AS negatives
FROM tied
WINDOW
    whole AS (PARTITION BY repeat, fold),
    so_far AS (PARTITION BY repeat, fold ORDER BY cutoff DESC);

-- The exact ROC and precision-recall curves of each fold: one row for each distinct probability.
-- cutoff: Rows with this probability or more are called positive.
-- tp: True positives in the fold.
-- fp: False positives in the fold.
CREATE VIEW curve_points AS
SELECT
    k.* EXCLUDE (board_id, config_id), s.repeat, s.fold, s.cutoff, s.tp, s.fp,
    s.tp / nullif(s.positives, 0) AS sensitivity,
    s.fp / nullif(s.negatives, 0) AS false_positive_rate,
    s.tp / (s.tp + s.fp) AS "precision"
FROM _binary_keys k, LATERAL _steps(k.run_id, k.config_id) s
ORDER BY k.run_id, k.config_id, s.repeat, s.fold, s.cutoff DESC;
