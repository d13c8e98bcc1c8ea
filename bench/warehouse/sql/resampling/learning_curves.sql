-- The rows behind the view learning_curves, for the shares below 1.
-- effective_size: The effective sample size: the number of independent trials with the same
-- variance.
-- lowest: The lowest value that the metric can take.
-- highest: The highest value that the metric can take; NULL when there is none.
-- gain_error: The standard error of the gain.
CREATE TABLE _learning_curves (
    run_id INTEGER, config_id INTEGER, train_share DOUBLE, train_size DOUBLE, metric VARCHAR,
    estimate DOUBLE, method VARCHAR, successes DOUBLE, trials DOUBLE, std_error DOUBLE, df INTEGER,
    effective_size DOUBLE, lowest DOUBLE, highest DOUBLE, gain_error DOUBLE, reason VARCHAR,
    ci_low DOUBLE, ci_high DOUBLE
);

-- Each metric of each config, trained on a share of each part's training rows and tested as usual.
-- share: The share of the training patients; 1 is the board itself.
-- train_size: The mean number of training rows.
-- reason: Why the config has no estimate at this share.
CREATE VIEW learning_curves AS
WITH sizes AS (
    SELECT run_id, board_id, avg(train_size) AS train_size FROM _folds GROUP BY ALL
), whole AS (
    SELECT run_id, config_id, 1 AS train_share, train_size, metric, estimate, ci_low, ci_high, method
    FROM _intervals JOIN _configs USING (run_id, config_id) JOIN sizes USING (run_id, board_id)
    WHERE site IS NULL AND (run_id, config_id) IN (SELECT (run_id, config_id) FROM _learning_curves)
), points AS (
    SELECT c.*, coalesce(q.t, _z()) * gain_error AS margin
    FROM _with_limits('_learning_curves') c LEFT JOIN _t_quantiles q ON q.df = _tabled(c.df)
    WHERE _is_scored(metric)
    UNION ALL BY NAME FROM whole
)
SELECT
    k.* EXCLUDE (board_id, config_id), p.train_share AS share, p.train_size, metric, p.estimate,
    p.ci_low, p.ci_high, p.method,
    CASE WHEN p.gain_error IS NOT NULL THEN w.estimate - p.estimate END AS gain,
    gain - p.margin AS gain_low, gain + p.margin AS gain_high, p.reason
FROM _keys k JOIN points p USING (run_id, config_id) LEFT JOIN whole w USING (run_id, config_id, metric)
ORDER BY k.run_id, k.config_id, metric, share;
