-- From format 1, that of foldbench 0.1.0. A new column is NULL for the runs stored before.
ALTER TABLE _configs ADD COLUMN is_score BOOLEAN;
ALTER TABLE _configs ADD COLUMN is_fixed BOOLEAN;
ALTER TABLE _folds ADD COLUMN left_out BIGINT;
ALTER TABLE _standings ADD COLUMN development_estimate DOUBLE;
ALTER TABLE _standings ADD COLUMN preselected BOOLEAN;
ALTER TABLE _standings ADD COLUMN duplicate BOOLEAN;
ALTER TABLE _estimates ADD COLUMN influences FLOAT[];
ALTER TABLE _boards ADD COLUMN method VARCHAR;
ALTER TABLE _boards ADD COLUMN widening DOUBLE;
ALTER TABLE _boards ADD COLUMN method_df INTEGER;
ALTER TABLE _boards ADD COLUMN reach DOUBLE;
ALTER TABLE _stated_evidence ADD COLUMN exact_low DOUBLE;
ALTER TABLE _stated_evidence ADD COLUMN exact_high DOUBLE;
ALTER TABLE _stated_evidence ADD COLUMN duplicate BOOLEAN;
ALTER TABLE _runs ADD COLUMN thresholds DOUBLE[];
ALTER TABLE _runs ADD COLUMN smallest_cell INTEGER;
ALTER TABLE _subgroups ADD COLUMN source_column VARCHAR;
ALTER TABLE _datasets ADD COLUMN outcome VARCHAR;
ALTER TABLE _datasets ADD COLUMN horizons DOUBLE[];
ALTER TABLE _datasets ADD COLUMN weighted BOOLEAN;
ALTER TABLE _rows ADD COLUMN follow_up DOUBLE;
ALTER TABLE _rows ADD COLUMN actual_value DOUBLE;
ALTER TABLE _rows ADD COLUMN weight DOUBLE;
ALTER TABLE _predictions ADD COLUMN predicted_value DOUBLE;
ALTER TABLE _fits ADD COLUMN margin DOUBLE;
ALTER TABLE _estimates ADD COLUMN horizon DOUBLE;
ALTER TABLE _features ADD COLUMN label VARCHAR;
ALTER TABLE _datasets ADD COLUMN from_file BOOLEAN;
ALTER TABLE _datasets ADD COLUMN external_source VARCHAR;
ALTER TABLE _datasets ADD COLUMN credit VARCHAR;
ALTER TABLE _datasets ADD COLUMN target_label VARCHAR;
ALTER TABLE _datasets ADD COLUMN follow_up_column VARCHAR;
ALTER TABLE _datasets ADD COLUMN follow_up_label VARCHAR;
ALTER TABLE _datasets ADD COLUMN weight_column VARCHAR;

-- Format 1 did not record which tables, views and macros are ours.
ALTER TABLE _warehouse ADD COLUMN installed VARCHAR[];
UPDATE _warehouse SET installed = regexp_extract_all('
    _all_pairs _attributions _aucs _beta_logit_ppf _beta_lower_tail _binary_keys _board_keys
    _boards _candidates _claims _conclusions _configs _continued_fraction _contrasts
    _dataset_keys _dataset_ranks _datasets _defined _delong_evidence _delong_weight _drops
    _effects _estimates _evidence _evidence_to_store _expit _explanations _features _findings
    _fits _fold_importances _fold_metrics _folds _from_logit _from_share _gamma_upper_tail
    _intervals _is_scored _keys _left_out _list_auc _listed_rows _log_beta _mcnemar_evidence
    _members _opposite _p_value _parameters _percent_below _possible_gap _posterior _predictions
    _predictive _range_cdf _rates _ratio_low _replicate_error _replicate_evidence _rows _runs
    _shares _splits _standings _stated_evidence _steps _subgroups _t_quantiles _tabled _tested
    _timings _to_share _values _warehouse _wilson _within _z attributions beta_cdf beta_ppf
    binomial_cdf boards calibration_bins calibration_fits candidates chi2_cdf chi2_ppf chi2_sf
    chosen_parameters claims class_counts class_importances class_probabilities
    clopper_pearson_high clopper_pearson_low cohort compare comparisons configs confusion
    curve_points datasets decision_curves ensemble_members explanation_failures explanations
    failures feature_values features findings fold_importances fold_metrics fold_part_metrics
    folds friedman hard_patients importance_stability importances leaderboard leak_audit
    left_out listed_rows mcnemar_p mean_ranks model_importances normal_cdf normal_ppf
    normal_range_ppf pairwise_comparisons part_scores precision_recall_curves
    prediction_features predictions predictive_values predictive_values_at rank_agreement
    resampler_effects risk_groups risk_shifts roc_curves runs scores selection_frequency
    site_scores site_summary slice_auc splits subgroup_rows subgroup_scores t_cdf t_ppf
    threshold_sweep thresholds timings winners
', '\w+');
