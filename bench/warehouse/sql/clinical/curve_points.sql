-- One config's steps along its curves: in each fold, one for each distinct probability.
CREATE MACRO _steps(of_run, of_config, of_class) AS TABLE
WITH tied AS (
    SELECT
        repeat, fold, probability AS cutoff,
        count(*) FILTER (positive) AS cases, count(*) FILTER (NOT positive AND fold_status_weight > 0) AS controls,
        sum(fold_status_weight * positive::INTEGER) AS new_tp,
        sum(fold_status_weight * (NOT positive)::INTEGER) AS new_fp
    FROM _tested_for(of_run, of_config, of_class)
    GROUP BY repeat, fold, probability
)
SELECT
    tied.*, sum(new_tp) OVER so_far AS tp, sum(new_fp) OVER so_far AS fp,
    sum(new_tp) OVER whole AS positives, sum(new_fp) OVER whole AS negatives,
    sum(cases) OVER so_far AS cases_called, sum(controls) OVER so_far AS controls_called
FROM tied
WINDOW
    whole AS (PARTITION BY repeat, fold),
    so_far AS (PARTITION BY repeat, fold ORDER BY cutoff DESC)
QUALIFY new_tp + new_fp > 0;

-- A share in percent, without the rounding errors that weights leave.
CREATE MACRO _percent(part, whole) AS round(1e9 * part / whole) / 1e7;

-- The exact ROC and precision-recall curves of each fold: one row for each distinct probability.
-- cutoff: Rows with this probability or more are predicted positive.
-- tp: True positives in the fold: a count of rows whose outcome is known. Only the rates are weighted.
-- fp: False positives in the fold, likewise.
CREATE VIEW curve_points AS
SELECT
    k.* EXCLUDE (board_id, config_id), s.repeat, s.fold, s.cutoff,
    s.cases_called::BIGINT AS tp, s.controls_called::BIGINT AS fp,
    s.tp / nullif(s.positives, 0) AS sensitivity,
    s.fp / nullif(s.negatives, 0) AS false_positive_rate,
    s.tp / (s.tp + s.fp) AS "precision"
FROM _risk_keys k, LATERAL _steps(k.run_id, k.config_id, NULL::INTEGER) s
ORDER BY k.run_id, k.config_id, s.repeat, s.fold, s.cutoff DESC;
