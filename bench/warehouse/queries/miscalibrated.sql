-- The configs whose risks are too high, too low, too extreme or too moderate, by their 95%
-- confidence intervals.
SELECT
    suite, dataset, validation, config,
    concat_ws(
        ', ',
        CASE WHEN intercept_high < 0 THEN 'too high' WHEN intercept_low > 0 THEN 'too low' END,
        CASE WHEN slope_high < 1 THEN 'too extreme' WHEN slope_low > 1 THEN 'too timid' END
    ) AS risks,
    intercept, slope
FROM calibration_fits
WHERE latest AND NOT leaky AND risks <> ''
ORDER BY ALL;
