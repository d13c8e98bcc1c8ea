-- Observed against predicted values of a continuous outcome, in up to ten bins of equal size, with
-- about 25 patients or more in each. Equal predictions share a bin.
-- bin: The bin's number. Bin 0 holds the lowest predictions.
-- distinct_patients: The patients, or groups, that any repeat put in it.
-- mean_predicted: Their mean predicted value.
-- mean_observed: Their mean observed value.
-- observed_q1: The lower quartile of the observed values.
-- observed_q3: Their upper quartile.
-- mean_error: The mean residual, which is observed minus predicted.
-- ci_low: The lower limit of the mean residual's 95% confidence interval.
-- ci_high: The upper confidence limit.
-- residual_q1: The lower quartile of the residuals.
-- residual_q3: Their upper quartile.
CREATE VIEW value_bins AS
SELECT k.* EXCLUDE (board_id, config_id), bins.*
FROM _value_keys k, LATERAL (
    WITH binned AS MATERIALIZED (
        SELECT
            *, _within(count(DISTINCT patient) OVER () // 25, 1, 10)
                * (rank() OVER (ORDER BY predicted_value) - 1) // count(*) OVER () AS cell,
            repeat::BIGINT << 32 | fold AS part, weight * residual AS numerator, weight AS denominator
        FROM _tested(k.run_id, k.config_id)
    ), squares AS (
        SELECT cell, count(*) AS n, sum(above * above) AS nn, sum(above * below) AS nd, sum(below * below) AS dd
        FROM (SELECT cell, sum(numerator) AS above, sum(denominator) AS below FROM binned GROUP BY cell, patient)
        GROUP BY cell
    ), ordered AS (
        SELECT
            *, sum(weight) OVER (PARTITION BY cell) * (1 - 1e-12) AS total,
            sum(weight) OVER (PARTITION BY cell ORDER BY actual_value) / total AS of_values,
            sum(weight) OVER (PARTITION BY cell ORDER BY residual) / total AS of_residuals
        FROM binned
    ), described AS (
        SELECT
            cell, count(*) / repeats AS patients, count(DISTINCT patient) AS distinct_patients,
            sum(weight * predicted_value) / sum(weight) AS mean_predicted,
            sum(weight * actual_value) / sum(weight) AS mean_observed,
            min(actual_value) FILTER (of_values >= 0.25) AS observed_q1,
            min(actual_value) FILTER (of_values >= 0.75) AS observed_q3,
            min(residual) FILTER (of_residuals >= 0.25) AS residual_q1,
            min(residual) FILTER (of_residuals >= 0.75) AS residual_q3
        FROM ordered
        GROUP BY cell, repeats
    )
    SELECT
        cell AS bin, described.* EXCLUDE (cell), estimate AS mean_error, estimate - margin AS ci_low,
        estimate + margin AS ci_high
    FROM described JOIN _ratios(
        'binned', 'squares',
        (SELECT board FROM _config_boards b WHERE b.run_id = k.run_id AND b.config_id = k.config_id)
    ) USING (cell)
) bins;
