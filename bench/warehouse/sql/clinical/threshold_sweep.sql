-- One config's rows of threshold_sweep.
CREATE MACRO _sweep(of_run, of_config) AS TABLE
WITH binned AS (
    SELECT
        _percent_below(probability) AS above, positive, repeats,
        sum(status_weight) * (sum(count(*)) OVER () / sum(sum(status_weight)) OVER ()) AS n
    FROM _tested(of_run, of_config)
    GROUP BY above, positive, repeats
)
SELECT
    percent / 100 AS cutoff,
    sum(n * (positive AND above >= percent)::INTEGER) / repeats AS tp,
    sum(n * (NOT positive AND above >= percent)::INTEGER) / repeats AS fp,
    sum(n * (positive AND above < percent)::INTEGER) / repeats AS fn,
    sum(n * (NOT positive AND above < percent)::INTEGER) / repeats AS tn,
    tp / nullif(tp + fn, 0) AS sensitivity,
    tn / nullif(tn + fp, 0) AS specificity,
    tp / nullif(tp + fp, 0) AS "precision",
    tn / nullif(tn + fn, 0) AS npv,
    (tp + tn) / (tp + fp + fn + tn) AS accuracy,
    2 * tp / nullif(2 * tp + fp + fn, 0) AS f1
FROM binned CROSS JOIN range(101) AS cutoffs (percent)
GROUP BY percent, repeats;

-- What each config would have done at the cutoffs 0, 0.01, ... 1. A cutoff that you pick from this
-- view is chosen on the test rows. The suite's threshold axis chooses one without them.
-- cutoff: Rows with a probability above this are predicted positive.
CREATE VIEW threshold_sweep AS
SELECT k.* EXCLUDE (board_id, config_id), swept.*
FROM _risk_keys k, LATERAL (FROM _sweep(k.run_id, k.config_id)) swept
ORDER BY k.run_id, k.config_id, cutoff;
