-- One row for each tested patient of each board, with how often the complete configs got them
-- wrong. The baseline does not count. It has rows only for classification.
-- configs: How many configs predicted the row.
-- share_wrong: The share of its predictions that were wrong, over configs and repeats.
-- mean_probability: Its mean probability of the positive class; NULL with more than two classes.
CREATE VIEW hard_patients AS
SELECT
    k.* EXCLUDE (board_id), judged.row_id, d.classes[judged.actual + 1] AS actual, judged.configs,
    judged.share_wrong, judged.mean_probability
FROM _board_keys k JOIN _datasets d USING (run_id, dataset), LATERAL (
    SELECT
        p.row_id, p.actual, count(DISTINCT config_id) AS configs,
        avg((p.predicted <> p.actual)::INTEGER) AS share_wrong,
        avg(p.probability) AS mean_probability
    FROM _configs c JOIN _predictions p USING (run_id, config_id)
    WHERE c.run_id = k.run_id AND c.board_id = k.board_id
        AND c.status = 'complete' AND c.config <> 'baseline' AND p.predicted IS NOT NULL
    GROUP BY p.row_id, p.actual
) judged;
