-- Each score on a data set that was resampled before the split, beside the same config's score on
-- the data set without leakage (the honest one) that it is a variant of. A config without a
-- resampler of its own is also set beside the honest one that uses the same resampler on its
-- training rows only.
-- dataset: The leaky data set.
-- honest_dataset: The same data set without the leakage.
-- honest_config: The config on the honest data set.
-- leaky_estimate: The estimate with the leak.
-- leaky_low: The lower limit of its 95% confidence interval.
-- leaky_high: The upper limit of its 95% confidence interval.
-- honest_estimate: The estimate without the leak.
-- honest_low: The lower limit of its 95% confidence interval.
-- honest_high: The upper limit of its 95% confidence interval.
-- inflation: The leaky estimate minus the honest one.
CREATE VIEW leak_audit AS
SELECT
    k.* EXCLUDE (board_id, config_id), d.resampled_before_split, h.dataset AS honest_dataset,
    h.config AS honest_config, a.metric, a.estimate AS leaky_estimate, a.ci_low AS leaky_low,
    a.ci_high AS leaky_high, b.estimate AS honest_estimate, b.ci_low AS honest_low,
    b.ci_high AS honest_high, a.estimate - b.estimate AS inflation
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN _keys h
    USING (run_id, validation, imputer, outliers, scaler, selector, model, calibration, threshold)
JOIN _intervals a ON a.run_id = k.run_id AND a.config_id = k.config_id
JOIN _intervals b ON b.run_id = k.run_id AND b.config_id = h.config_id AND b.metric = a.metric
WHERE k.leaky AND NOT h.leaky AND h.dataset = d.same_as AND a.site IS NULL AND b.site IS NULL
    AND (h.resampler = k.resampler OR k.resampler = 'none' AND h.resampler = d.resampled_before_split);
