-- The complete configs, each with what _subgroup_scores needs to know.
-- facts: Its row of _boards, its metrics, the cutoff for net benefit, and whether it is the baseline.
CREATE VIEW _subgroup_keys AS
SELECT k.*, {
    board: board, is_baseline: k.config = 'baseline',
    metrics: CASE
        WHEN d.classes IS NULL THEN ['rmse', 'mae', 'mean_error']
        WHEN d.horizons IS NOT NULL THEN ['roc_auc', 'observed_risk', 'oe_ratio', 'net_benefit']
        WHEN d.positive IS NULL THEN ['accuracy']
        ELSE ['roc_auc', 'accuracy', 'sensitivity', 'specificity', 'precision', 'npv']
            -- A run of format 1 keeps the rows that it had.
            || CASE WHEN board['method'] IS NULL THEN [] ELSE ['oe_ratio', 'calibration_slope', 'net_benefit'] END
    END,
    cutoff: coalesce(round(list_avg(r.thresholds), 12), least(format('{:.2g}', overall.risk)::DOUBLE, 0.99))
} AS facts
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _runs r USING (run_id)
JOIN _datasets d USING (run_id, dataset)
JOIN _config_boards USING (run_id, config_id)
JOIN (
    -- As in a life table, a patient who was censored before the horizon counts half.
    SELECT
        run_id, dataset,
        sum(coalesce(weight, 1) * (actual = 1 AND coalesce(follow_up <= horizons[1], true))::INTEGER)
            / sum(coalesce(weight, 1) * CASE WHEN actual = 0 AND follow_up < horizons[1] THEN 0.5 ELSE 1 END) AS risk
    FROM _rows JOIN _datasets USING (run_id, dataset)
    GROUP BY run_id, dataset
) overall USING (run_id, dataset)
WHERE c.status = 'complete';

-- One config's rows of subgroup_scores.
CREATE MACRO _subgroup_scores(of_run, of_config, of_dataset, facts) AS TABLE
WITH wanted AS (
    SELECT subgroup, definition, unnest(facts['metrics']) AS metric
    FROM _subgroups s
    WHERE s.run_id = of_run AND s.dataset = of_dataset
), listed AS (
    FROM _tested_by_subgroup(of_run, of_config, of_dataset)
), members AS MATERIALIZED (
    SELECT *, repeat::BIGINT << 32 | fold AS part, NULL::DOUBLE AS other FROM _with_censoring('listed')
), counts AS (
    SELECT
        cell AS subgroup, is_weighted, count(*) / repeats AS patients, count(*) FILTER (positive) / repeats AS positives,
        sum(known * known) / sum(known) * repeats / reach AS one_patient
    FROM members
    GROUP BY cell, is_weighted, repeats, reach
), tried AS (
    SELECT
        m.* EXCLUDE (cell) REPLACE (coalesce(correct::INTEGER, pseudo) AS pseudo),
        coalesce(correct, positive) AS success, [subgroup, metric] AS cell
    FROM members m JOIN wanted ON subgroup = m.cell
    WHERE CASE metric
        WHEN 'observed_risk' THEN true
        WHEN 'accuracy' THEN true
        WHEN 'sensitivity' THEN positive
        WHEN 'specificity' THEN NOT positive
        WHEN 'precision' THEN called
        WHEN 'npv' THEN NOT called
    END
), ranked AS (
    FROM members WHERE probability IS NOT NULL
), sloped AS (
    FROM ranked WHERE horizon IS NULL
), chosen AS (
    SELECT facts['board'] AS board, [facts['cutoff']] AS cuts
), terms AS (
    SELECT
        [subgroup, metric] AS cell, patient, part, 1 AS copies,
        weight * CASE metric
            WHEN 'oe_ratio' THEN pseudo
            WHEN 'rmse' THEN residual * residual
            WHEN 'mae' THEN abs(residual)
            ELSE residual
        END AS numerator,
        weight * coalesce(probability, 1) AS denominator
    FROM members m JOIN wanted ON subgroup = m.cell
    WHERE metric IN ('oe_ratio', 'rmse', 'mae', 'mean_error') AND known IS NOT NULL
    UNION ALL
    -- A ratio with the slope's value, and each row's influence on it.
    SELECT [cell, 'calibration_slope'], patient, part, 1, (b * w * lever + residual) * lever, w * lever * lever
    FROM _recalibrations('sloped', false)
), ratios AS (
    SELECT
        cell[1] AS subgroup, cell[2] AS metric, estimate, metric IN ('calibration_slope', 'mean_error') AS is_signed,
        CASE
            WHEN is_signed THEN estimate - margin
            WHEN estimate = 0 THEN 0
            ELSE estimate / exp(least(margin / estimate, 700))
        END AS low,
        CASE
            WHEN is_signed THEN estimate + margin
            -- With no event, Poisson's exact limit.
            WHEN estimate = 0 THEN (metric = 'oe_ratio')::INTEGER * -ln(0.025) * one_patient / total
            ELSE estimate * exp(least(margin / estimate, 700))
        END AS high,
        CASE metric WHEN 'rmse' THEN 0.5 ELSE 1 END AS root
    FROM _ratios('terms', facts['board']) JOIN counts ON subgroup = cell[1]
), estimates AS (
    SELECT s.* EXCLUDE (cell, mean_probability), cell[1] AS subgroup, cell[2] AS metric
    FROM _shares('tried') s
    UNION ALL BY NAME
    SELECT
        subgroup, 'roc_auc' AS metric, estimate, ci_low, ci_high,
        CASE WHEN is_weighted THEN replace(method, 'delong', 'sandwich') ELSE method END AS method
    FROM _aucs('ranked', facts['board'], facts['is_baseline']) JOIN counts ON subgroup = cell
    UNION ALL BY NAME
    SELECT subgroup, metric, estimate ^ root AS estimate, low ^ root AS ci_low, high ^ root AS ci_high
    FROM ratios
    UNION ALL BY NAME
    SELECT cell AS subgroup, 'net_benefit' AS metric, cutoff, net_benefit AS estimate, ci_low, ci_high
    FROM _net_benefits('ranked', 'chosen')
)
SELECT
    subgroup, definition, coalesce(patients, 0) AS patients,
    CASE WHEN list_contains(facts['metrics'], 'roc_auc') THEN coalesce(positives, 0) END AS positives,
    metric, estimate, ci_low, ci_high,
    CASE WHEN estimate IS NOT NULL THEN coalesce(estimates.method, facts['board']['method']) END AS method,
    successes, trials, cutoff
FROM wanted LEFT JOIN counts USING (subgroup) LEFT JOIN estimates USING (subgroup, metric);

-- Each config's scores in each subgroup that the suite declares. Two classes have roc_auc, accuracy,
-- sensitivity, specificity, precision, npv, oe_ratio, calibration_slope and net_benefit, and more have
-- accuracy. A time to event has roc_auc, observed_risk, oe_ratio and net_benefit at the first horizon.
-- A continuous outcome has rmse, mae and mean_error (observed less predicted). What is undefined is NULL.
-- cutoff: The risk at which net_benefit is taken: the middle of the suite's thresholds, or else the
-- data set's overall risk, to two digits. NULL for the other metrics.
-- positives: Those of them that are positive, or had the event by the horizon; NULL for other outcomes.
CREATE VIEW subgroup_scores AS
SELECT k.* EXCLUDE (board_id, config_id, facts), scored.*
FROM _subgroup_keys k, LATERAL (FROM _subgroup_scores(k.run_id, k.config_id, k.dataset, k.facts)) scored;
