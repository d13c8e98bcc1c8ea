-- Stores what the older views computed, and states the rules by which those runs were measured.
-- So the runs keep their numbers, and no view needs to know their age.
UPDATE _estimates e SET ci_low = k.ci_low, ci_high = k.ci_high
FROM kept_limits k
WHERE (k.run_id, k.config_id, k.metric) = (e.run_id, e.config_id, e.metric) AND k.site IS NOT DISTINCT FROM e.site;

UPDATE _learning_curves c SET ci_low = k.ci_low, ci_high = k.ci_high
FROM kept_curve_limits k
WHERE (k.run_id, k.config_id, k.train_share, k.metric) = (c.run_id, c.config_id, c.train_share, c.metric);

-- Format 1 stored the limits of the corrected estimate, and format 2 moved the worse limit.
UPDATE _standings s SET
    low_shift = coalesce(s.low_shift - e.ci_low, least(s.corrected_estimate - e.estimate, 0)),
    high_shift = coalesce(s.high_shift - e.ci_high, greatest(s.corrected_estimate - e.estimate, 0)),
    preselected = coalesce(s.preselected, false), duplicate = coalesce(s.duplicate, false)
FROM _estimates e
WHERE (e.run_id, e.config_id) = (s.run_id, s.config_id) AND e.is_main AND e.site IS NULL;

-- Format 1 took every variance from the stored folds or bootstrap samples, and widened none.
UPDATE _boards SET
    method = coalesce(method, 'corrected_t'), reach = coalesce(reach, 1), weighs_parts = false,
    pools_scores = coalesce(method = 'patients', false);
UPDATE _boards SET influence_samples = 128, bootstrap_samples = 400, simulations = 2000, max_influence_parts = 50;
UPDATE _datasets SET
    predicts_classes = outcome IN ('binary', 'multiclass'), predicts_risk = outcome IN ('binary', 'time_to_event'),
    predicts_values = outcome = 'continuous', has_horizon = outcome = 'time_to_event',
    has_competing_events = outcome = 'time_to_event' AND len(classes) > 2;
UPDATE _folds SET weight = 1;
UPDATE _configs SET is_score = false, is_fixed = false WHERE is_score IS NULL;
UPDATE _stated_evidence SET duplicate = false WHERE duplicate IS NULL;

INSERT INTO _horizon_statuses BY NAME FROM kept_statuses;
INSERT INTO _dataset_ranks BY NAME FROM kept_ranks;

INSERT INTO _subgroup_estimates BY NAME
SELECT k.config_id, COLUMNS(lambda name: name IN (
    'run_id', 'subgroup', 'patients', 'positives', 'metric', 'estimate', 'ci_low', 'ci_high', 'method',
    'successes', 'trials', 'cutoff'
))
FROM kept_subgroup_scores JOIN _keys k USING (run_id, dataset, validation, config);

INSERT INTO _calibration_fits BY NAME
SELECT run_id, k.config_id, slope, slope_low, slope_high, intercept, intercept_low, intercept_high, clipped
FROM kept_calibration_fits JOIN _keys k USING (run_id, dataset, validation, config);

-- Format 2 stored one margin for all prediction intervals of a fold.
UPDATE _predictions p
SET prediction_low = predicted_value - margin, prediction_high = predicted_value + margin
FROM (FROM _fits WHERE margin IS NOT NULL) f
WHERE (p.run_id, p.config_id, p.repeat, p.fold) = (f.run_id, f.config_id, f.repeat, f.fold);

-- The older reports chose their sentences on survival models by the words in a config's description.
UPDATE _configs c SET methods = list_filter([
    CASE WHEN description LIKE '%Cox regression%' THEN 'Tied event times were handled by Efron''s method.' END,
    CASE WHEN regexp_matches(description, 'survival (forest|trees)') THEN 'Regression trees were grown on the log-rank scores, '
        || 'and risks were Aalen–Johansen estimates within the leaves.' END,
    CASE WHEN description LIKE '%of the hazard%'
        THEN 'The hazard was modelled with a Poisson loss and a Cox baseline hazard.' END,
    CASE WHEN description LIKE '%for the status at%'
        THEN 'Training used inverse probability of censoring weights.' END,
    CASE WHEN regexp_matches(description, 'Cox regression|of the hazard') AND len(d.classes) > 2
        THEN 'Cause-specific hazards were combined into the cumulative incidence.' END
], lambda sentence: sentence IS NOT NULL AND d.horizons IS NOT NULL)
FROM _boards b JOIN _datasets d USING (run_id, dataset)
WHERE (b.run_id, b.board_id) = (c.run_id, c.board_id);
