-- Predicted against observed risk, in ten bins of equal width. An empty bin has no row.
-- bin: 0 holds the probabilities up to and including 0.1, and 9 those above 0.9.
CREATE VIEW calibration_bins AS
SELECT k.* EXCLUDE (board_id, config_id), cell AS bin, bins.* EXCLUDE (cell)
FROM _risk_keys k, LATERAL (
    WITH binned AS (
        SELECT *, greatest(_percent_below(probability), 0) // 10 AS cell FROM _tested(k.run_id, k.config_id)
    )
    FROM _observed_risks('binned')
) bins
ORDER BY k.run_id, k.config_id, bin;

-- The data for a smooth calibration curve: the predictions at each risk, to three decimals.
-- class: With three or more classes, the one that is compared with the rest.
-- risk: The predicted risk.
-- positive: Whether they had the outcome.
-- tests: The number of these predictions.
-- weight: Their weight, which allows for censoring.
-- squares: The sum of their squared weights.
CREATE VIEW _risk_counts AS
SELECT k.* EXCLUDE (board_id, config_id, position), counted.*
FROM (FROM _risk_keys UNION ALL BY NAME FROM _class_keys) k, LATERAL (
    SELECT
        round(probability, 3) AS risk, positive, count(*) AS tests, sum(status_weight) AS weight,
        sum(status_weight * status_weight) AS squares
    FROM _tested_for(k.run_id, k.config_id, k.position)
    GROUP BY risk, positive
) counted;
