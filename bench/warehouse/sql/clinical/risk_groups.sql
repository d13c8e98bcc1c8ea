-- Observed risk in the low, middle and high risk groups of each config. An empty group has no row.
-- risk_group: low is below the suite's first cut, high is from its second up, and middle is between.
CREATE VIEW risk_groups AS
SELECT k.* EXCLUDE (board_id, config_id), bands.*
FROM _binary_keys k JOIN runs r USING (run_id), LATERAL (
    WITH banded AS (
        SELECT
            t.*, positive AS success,
            CASE
                WHEN probability < r.risk_cuts[1] THEN 'low'
                WHEN probability < r.risk_cuts[2] THEN 'middle'
                ELSE 'high'
            END AS cell
        FROM _tested(k.run_id, k.config_id) t
    )
    SELECT
        cell AS risk_group, trials AS patients, successes AS positives, mean_probability,
        estimate AS observed, ci_low, ci_high, method
    FROM _shares('banded')
) bands
ORDER BY k.run_id, k.config_id, mean_probability;
