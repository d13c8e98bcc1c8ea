-- Every estimate with its 95% interval. An interval from a standard error is widened to hold the
-- Wilson interval that the class counts allow, which keeps it honest near the ceiling.
-- site: The fold of one site, or NULL for all folds together.
-- effective_size: How many independent trials the estimate is worth.
-- lowest: The least value that the metric can take.
-- highest: The greatest value that the metric can take; NULL when there is none.
CREATE VIEW _intervals AS
WITH sized AS (
    SELECT
        e.*,
        coalesce(q.t, _z()) * e.std_error AS margin,
        _to_share(e.estimate, e.lowest, e.highest) AS share,
        -- Few groups leave the design effect uncertain (Korn and Graubard).
        e.effective_size * CASE
            WHEN e.trials IS NOT NULL AND e.df IS NOT NULL THEN pow(_z() / q.t, 2) ELSE 1
        END AS size
    FROM _estimates e
    LEFT JOIN _t_quantiles q ON q.df = _tabled(e.df)
    WHERE _is_scored(e.metric)
)
SELECT
    run_id, config_id, site, metric, estimate,
    CASE
        WHEN trials IS NOT NULL THEN clopper_pearson_low(estimate * size, size, 0.95)
        WHEN estimate IS NOT NULL THEN greatest(lowest, least(
            estimate, estimate - margin, _from_share(_wilson(share, size, -_z()), lowest, highest)
        ))
    END AS ci_low,
    CASE
        WHEN trials IS NOT NULL THEN clopper_pearson_high(estimate * size, size, 0.95)
        WHEN estimate IS NOT NULL THEN least(highest, greatest(
            estimate, estimate + margin, _from_share(_wilson(share, size, _z()), lowest, highest)
        ))
    END AS ci_high,
    method, successes, trials, std_error, effective_size, lowest, highest, is_main
FROM sized;

-- One row for each metric of each complete config, with its 95% interval.
CREATE VIEW scores AS
SELECT
    k.* EXCLUDE (board_id, config_id), i.metric, i.estimate, i.ci_low, i.ci_high, i.method,
    i.successes, i.trials, i.std_error
FROM _keys k JOIN _intervals i USING (run_id, config_id)
WHERE i.site IS NULL;
