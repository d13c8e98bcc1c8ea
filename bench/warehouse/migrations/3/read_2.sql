-- Keeps what the views of format 2 compute, before they are replaced. fill.sql stores these rows.
CREATE TEMP TABLE kept_limits AS
SELECT run_id, config_id, site, metric, ci_low, ci_high FROM _with_limits('_estimates');

CREATE TEMP TABLE kept_curve_limits AS
SELECT run_id, config_id, train_share, metric, ci_low, ci_high FROM _with_limits('_learning_curves');

CREATE TEMP TABLE kept_statuses AS
WITH followed AS (
    SELECT
        run_id, board_id, dataset, repeat, fold, row_id, actual AS status, follow_up, horizons[1] AS horizon,
        actual = 1 AND follow_up <= horizon AS positive, coalesce(weight, 1) AS weight
    FROM _splits JOIN _boards USING (run_id, board_id) JOIN _datasets USING (run_id, dataset)
    JOIN _rows USING (run_id, dataset, row_id)
    WHERE horizons IS NOT NULL
), members AS (
    SELECT *, NULL::VARCHAR AS subgroup FROM followed
    UNION ALL BY NAME
    FROM followed JOIN (SELECT run_id, dataset, subgroup, unnest(row_ids) AS row_id FROM _subgroups)
        USING (run_id, dataset, row_id)
), together AS MATERIALIZED (
    SELECT *, dense_rank() OVER (ORDER BY run_id, board_id, subgroup) AS cell FROM members
), of_together AS (
    SELECT * EXCLUDE (cell, known, pseudo), known / weight AS ipcw FROM _with_censoring('together')
), by_fold AS MATERIALIZED (
    SELECT *, dense_rank() OVER (ORDER BY run_id, board_id, subgroup, repeat, fold) AS cell FROM of_together
)
SELECT run_id, board_id, subgroup, repeat, row_id, positive AS event, ipcw, known / weight AS fold_ipcw
FROM _with_censoring('by_fold');

CREATE TEMP TABLE kept_subgroup_scores AS FROM subgroup_scores;
CREATE TEMP TABLE kept_calibration_fits AS FROM calibration_fits;
CREATE TEMP TABLE kept_ranks AS FROM _dataset_ranks;
