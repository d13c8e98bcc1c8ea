-- Keeps what the views of format 1 compute, before they are replaced. fill.sql stores these rows.
CREATE TEMP TABLE kept_limits AS SELECT run_id, config_id, site, metric, ci_low, ci_high FROM _intervals;

CREATE TEMP TABLE kept_curve_limits (
    run_id INTEGER, config_id INTEGER, train_share DOUBLE, metric VARCHAR, ci_low DOUBLE, ci_high DOUBLE
);

CREATE TEMP TABLE kept_statuses (run_id INTEGER);

CREATE TEMP TABLE kept_subgroup_scores AS FROM subgroup_scores;
CREATE TEMP TABLE kept_calibration_fits AS FROM calibration_fits;
CREATE TEMP TABLE kept_ranks AS FROM _dataset_ranks;
