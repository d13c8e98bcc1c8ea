-- Predicted against observed risk, in ten bins of equal width. An empty bin has no row.
-- bin: 0 holds the probabilities up to and including 0.1, and 9 those above 0.9.
CREATE VIEW calibration_bins AS
SELECT k.* EXCLUDE (board_id, config_id), bins.*
FROM _binary_keys k, LATERAL (
    WITH binned AS (
        SELECT t.*, greatest(_percent_below(probability), 0) // 10 AS cell, positive AS success
        FROM _tested(k.run_id, k.config_id) t
    )
    SELECT
        cell AS bin, trials AS patients, successes AS positives, mean_probability,
        estimate AS observed, ci_low, ci_high, method
    FROM _shares('binned')
) bins
ORDER BY k.run_id, k.config_id, bin;
