-- The complete configs, each with what _subgroup_scores needs to know.
-- facts: Its row of _boards, the cutoff for net benefit, and what kind of config it is.
CREATE VIEW _subgroup_keys AS
SELECT k.*, {
    board: board, two_classes: d.positive IS NOT NULL, is_baseline: k.config = 'baseline',
    cutoff: coalesce(
        round(list_avg(r.thresholds), 12),
        least(format('{:.2g}', d.class_counts[2] / d.n_rows)::DOUBLE, 0.99)
    )
} AS facts
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _runs r USING (run_id)
JOIN _datasets d USING (run_id, dataset)
JOIN _config_boards USING (run_id, config_id)
WHERE c.status = 'complete';

-- One config's rows of subgroup_scores.
CREATE MACRO _subgroup_scores(of_run, of_config, of_dataset, facts) AS TABLE
WITH declared AS (
    SELECT subgroup, definition FROM _subgroups s WHERE s.run_id = of_run AND s.dataset = of_dataset
), members AS (
    FROM _tested_by_subgroup(of_run, of_config, of_dataset)
), wanted AS (
    SELECT subgroup, definition, metric
    FROM declared CROSS JOIN (
        VALUES
            ('roc_auc'), ('accuracy'), ('sensitivity'), ('specificity'), ('precision'), ('npv'),
            ('oe_ratio'), ('calibration_slope'), ('net_benefit')
    ) AS metrics (metric)
    WHERE (facts['two_classes'] OR metric = 'accuracy')
        -- A run of format 1 keeps the rows that it had.
        AND (facts['board']['method'] IS NOT NULL OR metric NOT IN ('oe_ratio', 'calibration_slope', 'net_benefit'))
), tried AS (
    SELECT m.* EXCLUDE (cell), correct AS success, [subgroup, metric] AS cell
    FROM members m JOIN wanted ON subgroup = m.cell
    WHERE CASE metric
        WHEN 'accuracy' THEN true
        WHEN 'sensitivity' THEN positive
        WHEN 'specificity' THEN NOT positive
        WHEN 'precision' THEN called
        WHEN 'npv' THEN NOT called
    END
), ranked AS (
    SELECT *, NULL::DOUBLE AS other FROM members WHERE facts['two_classes']
), chosen AS (
    SELECT facts['board'] AS board, [facts['cutoff']] AS cuts
), calibrated AS (
    SELECT
        [cell, 'oe_ratio'] AS cell, patient, repeat::BIGINT << 32 | fold AS part, 1 AS copies,
        positive::DOUBLE AS numerator, probability AS denominator
    FROM ranked
    UNION ALL
    -- A ratio with the slope's value, and each row's influence on it.
    SELECT
        [cell, 'calibration_slope'], patient, repeat::BIGINT << 32 | fold, 1,
        (b * w * lever + residual) * lever, w * lever * lever
    FROM _recalibrations('ranked', false)
), estimates AS (
    SELECT s.* EXCLUDE (cell, mean_probability), cell[1] AS subgroup, cell[2] AS metric
    FROM _shares('tried') s
    UNION ALL BY NAME
    SELECT a.* EXCLUDE (cell), cell AS subgroup, 'roc_auc' AS metric
    FROM _aucs('ranked', facts['board'], facts['is_baseline']) a
    UNION ALL BY NAME
    SELECT
        cell[1] AS subgroup, cell[2] AS metric, estimate,
        CASE
            WHEN metric = 'calibration_slope' THEN estimate - margin
            WHEN estimate = 0 THEN 0
            ELSE estimate / exp(least(margin / estimate, 700))
        END AS ci_low,
        CASE
            WHEN metric = 'calibration_slope' THEN estimate + margin
            -- With no event, Poisson's exact limit.
            WHEN estimate = 0 THEN -ln(0.025) * facts['board']['repeats'] / facts['board']['reach'] / total
            ELSE estimate * exp(least(margin / estimate, 700))
        END AS ci_high
    FROM _ratios('calibrated', facts['board'])
    UNION ALL BY NAME
    SELECT cell AS subgroup, 'net_benefit' AS metric, cutoff, estimate, ci_low, ci_high
    FROM _net_benefits('ranked', 'chosen')
)
SELECT
    subgroup, definition, coalesce(max(trials) OVER in_subgroup, 0) AS patients,
    CASE WHEN facts['two_classes'] THEN
        coalesce(max(trials) FILTER (metric = 'sensitivity') OVER in_subgroup, 0)
    END AS positives,
    metric, estimate, ci_low, ci_high,
    CASE WHEN estimate IS NOT NULL THEN coalesce(estimates.method, facts['board']['method']) END AS method,
    successes, trials, cutoff
FROM wanted LEFT JOIN estimates USING (subgroup, metric)
WINDOW in_subgroup AS (PARTITION BY subgroup);

-- Each config's AUC, accuracy, sensitivity, specificity, precision, NPV, O/E ratio, calibration slope
-- and net benefit in each subgroup that the suite declares. With more than two classes, only
-- accuracy. What is undefined is NULL.
-- cutoff: The risk at which net_benefit is taken: the middle of the suite's thresholds, or else the
-- data set's prevalence, to two digits. NULL for the other metrics.
-- positives: Those of them that are positive; NULL with more than two classes.
CREATE VIEW subgroup_scores AS
SELECT k.* EXCLUDE (board_id, config_id, facts), scored.*
FROM _subgroup_keys k, LATERAL (FROM _subgroup_scores(k.run_id, k.config_id, k.dataset, k.facts)) scored;
