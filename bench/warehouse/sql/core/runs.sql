-- One row for each run.
-- status: running, finished, interrupted or failed. Only a finished run is ranked.
-- metric: The suite's metric, which ranks the leaderboard and guides tuning.
-- description: The suite's own description.
-- thresholds: The lowest and the highest risk at which one would act; NULL when not stated.
-- seconds: How long the run took.
CREATE VIEW runs AS
SELECT
    r.run_id, r.suite, r.status, coalesce(r.run_id = newest.run_id, false) AS latest,
    r.fits_computed, r.fits_reused, r.started_at, r.finished_at,
    epoch(r.finished_at - r.started_at) AS seconds,
    r.metric, r.lower_is_better, r.seed, r.description, r.suite_text, r.versions, r.warnings,
    r.prevalences, coalesce(r.risk_cuts, [0.3, 0.7]) AS risk_cuts, r.matched_sensitivity, r.thresholds,
    r.tag, r.git_commit, r.git_dirty
FROM _runs r
LEFT JOIN (
    -- A merged run has a high id, however old it is.
    SELECT suite, arg_max(run_id, (started_at, run_id)) AS run_id FROM _runs WHERE status = 'finished' GROUP BY suite
) newest USING (suite);
