-- Each resampler against none. More sensitivity without more matched_specificity or AUC means that
-- it has only moved the threshold.
SELECT suite, dataset, validation, resampler, metric, difference, ci_low, ci_high, p_value
FROM resampler_effects
WHERE latest AND NOT leaky AND metric IN ('roc_auc', 'brier', 'sensitivity', 'matched_specificity')
ORDER BY suite, dataset, validation, resampler, metric;
