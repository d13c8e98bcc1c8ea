-- Each published figure beside our estimate, on each board that it applies to.
-- source: The publication.
-- estimate: Our estimate. NULL when the config failed or was skipped.
-- difference: The published figure minus our estimate.
-- inside: True when the published figure lies in our confidence interval.
-- splits: For a figure from one split, how many of our test parts have a value.
-- splits_as_good: How many of them are at least as good, to three decimals.
-- share_as_good: How often one split gives a figure that good.
CREATE VIEW claims AS
WITH placed AS (
    SELECT
        k.*, c.claim, c.metric, c.claimed, c.source, c.note, c.single_split,
        CASE WHEN c.metric IN (SELECT m.metric FROM _run_metrics m WHERE m.run_id = c.run_id AND m.best = 'lowest') THEN -1 ELSE 1 END
            AS better
    FROM _keys k JOIN _claims c USING (run_id, config)
    WHERE k.dataset = coalesce(c.dataset, k.dataset) AND k.validation = coalesce(c.validation, k.validation)
),
counted AS (
    SELECT
        run_id, config_id, p.claim, count(m.test) AS splits,
        -- Papers round: 60 of 62 is printed as 0.968.
        count(*) FILTER (p.better * (round(m.test, 3) - round(p.claimed, 3)) >= 0) AS splits_as_good
    FROM placed p JOIN _fold_metrics m USING (run_id, config_id, metric)
    WHERE p.single_split
    GROUP BY ALL
)
SELECT
    p.* EXCLUDE (board_id, config_id, better), i.estimate, i.ci_low, i.ci_high,
    p.claimed - i.estimate AS difference, p.claimed BETWEEN i.ci_low AND i.ci_high AS inside,
    counted.splits, counted.splits_as_good,
    counted.splits_as_good / nullif(counted.splits, 0) AS share_as_good
FROM placed p
LEFT JOIN (FROM _intervals WHERE site IS NULL AND (run_id, metric) IN (SELECT (run_id, metric) FROM _claims)) i
    USING (run_id, config_id, metric)
LEFT JOIN counted USING (run_id, config_id, claim);
