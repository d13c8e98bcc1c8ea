-- What is known of each metric, for each kind of outcome. It is refreshed with the views.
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
CREATE TABLE _metrics (
    outcome VARCHAR, metric VARCHAR, position INTEGER, title VARCHAR, short VARCHAR, reads VARCHAR,
    best VARCHAR, lowest DOUBLE, highest DOUBLE, shown VARCHAR, headline INTEGER,
    tolerated_low DOUBLE, tolerated_high DOUBLE
);

-- The metrics that a suite declared, for each data set that they suit. Most columns are those of _metrics.
-- outcome: The kind of outcome: binary, multiclass, time_to_event or continuous.
-- position: Its place among the declared metrics.
-- title: Its name in a sentence.
-- reads: What it depends on: the predicted classes, or the values of the predictions.
-- best: highest or lowest.
-- lowest: The lowest value that the metric can take; NULL when the suite states none.
-- highest: The highest value that the metric can take; NULL when the suite states none.
-- pooled: Whether its estimate is from all folds' rows together, and not the mean over folds.
-- definition: The call of the function that computes it.
CREATE TABLE _declared_metrics (
    run_id INTEGER, dataset VARCHAR, outcome VARCHAR, metric VARCHAR, position INTEGER, title VARCHAR,
    reads VARCHAR, best VARCHAR, lowest DOUBLE, highest DOUBLE, pooled BOOLEAN, definition VARCHAR
);

-- Each metric of each fold, on its test rows and, where scored, its training and validation rows.
-- test: The metric on the test rows.
-- train: The metric on the training rows.
-- held_out: The metric on the validation part, or on the inner folds together.
CREATE TABLE _fold_metrics (
    run_id INTEGER, config_id INTEGER, repeat INTEGER, fold INTEGER, metric VARCHAR,
    test DOUBLE, train DOUBLE, held_out DOUBLE
);

-- Each metric of each complete config, with the inputs of its confidence interval.
-- metric: Its name. At any time but the first horizon, @ and that time follow.
-- site: The fold of one site, or NULL for all folds together.
-- effective_size: The effective sample size: the number of independent trials with the same
-- variance.
-- lowest: The lowest value that the metric can take.
-- highest: The highest value that the metric can take; NULL when there is none.
-- replicates: The value in each fold. With only one fold, how far each bootstrap sample moves it.
-- influences: Numbers whose squares sum to the variance. They are paired between configs.
-- ranking_influences: Those of the suite's metric where no test uses them, to rank several runs together.
-- ci_low: The lower 95% confidence limit; NULL where the views compute it from effective_size.
-- ci_high: The upper confidence limit.
CREATE TABLE _estimates (
    run_id INTEGER, config_id INTEGER, site INTEGER, metric VARCHAR, estimate DOUBLE,
    method VARCHAR, successes DOUBLE, trials DOUBLE, std_error DOUBLE, df INTEGER,
    effective_size DOUBLE, lowest DOUBLE, highest DOUBLE, is_main BOOLEAN, replicates DOUBLE[],
    influences FLOAT[], horizon DOUBLE, ci_low DOUBLE, ci_high DOUBLE, ranking_influences FLOAT[]
);

-- Where each complete config stands, on the suite's metric.
-- winner: True for the one config that stands first.
-- low_shift: How far the correction moves the winner's lower confidence limit.
-- high_shift: How far it moves the upper limit.
-- development_estimate: The score on the development rows, where those choose the winner.
-- preselected: True on every row of a board whose winner was chosen without the test rows.
-- duplicate: True when an earlier config is the same candidate, as only their thresholds differ.
CREATE TABLE _standings (
    run_id INTEGER, config_id INTEGER, rank INTEGER, tied_with_best BOOLEAN, beats_baseline BOOLEAN,
    chance_best DOUBLE, winner BOOLEAN, corrected_estimate DOUBLE, low_shift DOUBLE,
    high_shift DOUBLE, development_estimate DOUBLE, preselected BOOLEAN, duplicate BOOLEAN
);

-- What the tests in the view comparisons are made from, so that it scans no predictions.
-- id_a: The config_id of the first config.
-- id_b: The config_id of the second config.
-- trials: For McNemar's test, the rows compared.
-- exact_low: Against an exact value, the lower limit: that of the config's own confidence interval,
-- minus that value.
-- exact_high: The upper confidence limit.
-- duplicate: True when its family has the same test of the same two candidates already.
CREATE TABLE _stated_evidence (
    run_id INTEGER, family VARCHAR, id_a INTEGER, id_b INTEGER, metric VARCHAR, test VARCHAR,
    is_default BOOLEAN, estimate_a DOUBLE, estimate_b DOUBLE, difference DOUBLE, std_error DOUBLE,
    df INTEGER, only_a DOUBLE, only_b DOUBLE, trials DOUBLE, exact_low DOUBLE, exact_high DOUBLE,
    duplicate BOOLEAN
);
