-- The rows behind the view subgroup_scores.
-- effective_size: The effective sample size: the number of independent trials with the same
-- variance.
-- cutoff: The risk at which net_benefit is taken; NULL for the other metrics.
CREATE TABLE _subgroup_estimates (
    run_id INTEGER, config_id INTEGER, subgroup VARCHAR, patients DOUBLE, positives DOUBLE, metric VARCHAR,
    estimate DOUBLE, ci_low DOUBLE, ci_high DOUBLE, method VARCHAR, successes DOUBLE, trials DOUBLE,
    effective_size DOUBLE, cutoff DOUBLE
);

-- The points of each subgroup's curves that are stored beside its metrics: the net benefit at one
-- cutoff, and with follow-up the observed risk by the horizon.
CREATE MACRO _subgroup_points_to_store(this_run) AS TABLE
WITH wanted AS MATERIALIZED (
    SELECT run_id, config_id, board_id, dataset, subgroup, patients, positives, method, has_horizon
    FROM (SELECT * EXCLUDE (method) FROM _subgroup_estimates WHERE run_id = this_run AND metric = 'oe_ratio')
    JOIN _configs USING (run_id, config_id)
    JOIN _boards USING (run_id, board_id)
    JOIN _datasets USING (run_id, dataset)
), overall AS (
    -- As in a life table, a patient who was censored before the horizon counts half.
    SELECT
        dataset,
        sum(coalesce(weight, 1) * (actual = 1 AND coalesce(follow_up <= horizons[1], true))::INTEGER)
            / sum(coalesce(weight, 1) * CASE WHEN actual = 0 AND follow_up < horizons[1] THEN 0.5 ELSE 1 END) AS risk
    FROM _rows JOIN _datasets USING (run_id, dataset)
    WHERE run_id = this_run
    GROUP BY dataset
), with_cutoffs AS MATERIALIZED (
    SELECT DISTINCT
        run_id, config_id, dataset,
        coalesce(round(list_avg(thresholds), 12), least(format('{:.2g}', risk)::DOUBLE, 0.99)) AS at
    FROM wanted JOIN _runs USING (run_id) JOIN overall USING (dataset)
), benefits AS (
    SELECT k.config_id, cell AS subgroup, net_benefit AS estimate, ci_low, ci_high
    FROM with_cutoffs k, LATERAL (
        WITH risks AS (
            SELECT *, NULL::DOUBLE AS other FROM _tested_by_subgroup(k.run_id, k.config_id, k.dataset)
        ), chosen AS (
            SELECT board, [k.at] AS cuts FROM _config_boards b WHERE b.run_id = k.run_id AND b.config_id = k.config_id
        )
        FROM _net_benefits('risks', 'chosen')
    )
), observed AS (
    -- It is the same for every config of a board.
    SELECT k.board_id, cell AS subgroup, observed AS estimate, ci_low, ci_high, method, positives AS successes, patients AS trials
    FROM (
        SELECT run_id, board_id, dataset, min(config_id) AS config_id FROM wanted WHERE has_horizon GROUP BY ALL
    ) k, LATERAL (
        WITH members AS (FROM _tested_by_subgroup(k.run_id, k.config_id, k.dataset))
        FROM _observed_risks('members')
    )
)
SELECT
    run_id, config_id, subgroup, patients, positives, 'net_benefit' AS metric, estimate, ci_low, ci_high,
    method, CASE WHEN estimate IS NOT NULL THEN k.at END AS cutoff
FROM wanted JOIN with_cutoffs k USING (run_id, config_id) LEFT JOIN benefits USING (config_id, subgroup)
UNION ALL BY NAME
SELECT
    run_id, config_id, subgroup, patients, positives, 'observed_risk' AS metric, estimate, ci_low, ci_high,
    observed.method, successes, trials
FROM wanted LEFT JOIN observed USING (board_id, subgroup)
WHERE has_horizon;

-- Each config's scores in each subgroup that the suite declares, estimated as those of the view
-- scores are. Two classes have roc_auc, accuracy, sensitivity, specificity, precision, npv,
-- oe_ratio, calibration_slope and net_benefit, and more have accuracy. A time to event has roc_auc,
-- oe_ratio, calibration_slope, observed_risk and net_benefit at the first horizon. A continuous
-- outcome has rmse, mae and mean_error (observed minus predicted). Undefined values are NULL.
-- cutoff: The risk at which net_benefit is taken: the middle of the suite's thresholds, or
-- otherwise the data set's overall risk, to two digits. NULL for the other metrics.
-- positives: The test rows that are positive, or had the event by the horizon; NULL for other
-- outcomes.
CREATE VIEW subgroup_scores AS
SELECT
    k.* EXCLUDE (board_id, config_id), subgroup, s.definition, patients, positives, metric, estimate, ci_low,
    ci_high, CASE WHEN estimate IS NOT NULL THEN method END AS method, successes, trials, cutoff, exact_low,
    exact_high
FROM _keys k
JOIN _with_limits('_subgroup_estimates') e USING (run_id, config_id)
JOIN _subgroups s USING (run_id, dataset, subgroup);
