-- The rows behind the view optimism.
CREATE TABLE _optimism (
    run_id INTEGER, config_id INTEGER, metric VARCHAR, apparent DOUBLE, optimism DOUBLE
);

-- Harrell's optimism correction for each regression of a bootstrap board. Other models have no
-- rows, because the correction is too small for models that memorise their training rows.
-- ci_low: The lower 95% confidence limit of the corrected score: the out-of-bag confidence
-- interval, shifted to that score.
-- ci_high: The upper 95% confidence limit.
CREATE VIEW optimism AS
SELECT
    k.* EXCLUDE (board_id, config_id), metric, o.apparent, o.optimism,
    o.apparent - o.optimism AS corrected,
    _within(corrected + i.ci_low - i.estimate, i.lowest, i.highest) AS ci_low,
    _within(corrected + i.ci_high - i.estimate, i.lowest, i.highest) AS ci_high,
    i.estimate AS out_of_bag
FROM _keys k
JOIN _optimism o USING (run_id, config_id)
JOIN _intervals i USING (run_id, config_id, metric);
