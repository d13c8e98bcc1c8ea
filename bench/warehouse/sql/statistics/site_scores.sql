-- One row for each metric at each site that was left out, with a confidence interval from that site
-- alone.
-- estimate: The metric on the site's rows. NULL where it is undefined.
CREATE VIEW site_scores AS
SELECT
    k.* EXCLUDE (board_id, config_id), f.fold_name AS site, f.fold, f.test_size, i.metric,
    i.estimate, i.ci_low, i.ci_high, i.method, i.successes, i.trials
FROM _keys k
JOIN _intervals i USING (run_id, config_id)
JOIN _folds f ON f.run_id = k.run_id AND f.board_id = k.board_id AND f.fold = i.site;
