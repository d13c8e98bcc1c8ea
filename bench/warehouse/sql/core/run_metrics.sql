-- What is known of each metric of each run, for each kind of outcome: the built-in ones, then the suite's own.
-- outcome: The kind of outcome: binary, multiclass, time_to_event or continuous.
-- position: Its place in tables of metrics.
-- title: Its name in a sentence.
-- short: A heading for narrow tables; NULL when the title will do.
-- reads: What it depends on: the predicted classes, or the ranks or values of the predictions.
-- best: highest, lowest, or the value that is best.
-- lowest: The lowest value that the metric can take.
-- highest: The highest value that the metric can take; NULL when there is none.
-- shown: report, scores, or nowhere but in the views that ask for it.
-- headline: Its position among the metrics that a leaderboard shows; NULL for the others.
-- tolerated_low: A winner is reported as miscalibrated when its confidence interval lies below
-- this.
-- tolerated_high: A winner is reported as miscalibrated when its confidence interval lies above
-- this.
-- pooled: Whether a declared metric is from all folds' rows together; NULL for a built-in one.
-- definition: The call of the function that computes a declared metric; NULL for a built-in one.
CREATE VIEW _run_metrics AS
SELECT r.run_id, m.* FROM _runs r CROSS JOIN _metrics m
UNION ALL BY NAME
SELECT DISTINCT * EXCLUDE (dataset) REPLACE (1000 + position AS position), 'report' AS shown FROM _declared_metrics;
