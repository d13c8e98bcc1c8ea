-- The training rows of each class in each fold, before and after resampling. It has rows only for
-- classification.
-- rows_before: Training rows of the class that reached the resampler.
-- rows_after: Training rows of the class that left it.
-- no_op: True when a resampler that should add or remove rows left every count as it was.
-- outliers_removed: Training rows of all classes that the outlier filter had removed before.
CREATE VIEW class_counts AS
WITH distinct_counts AS (
    -- The members of an ensemble share their rows, unless tuning gave them other steps.
    SELECT DISTINCT run_id, config_id, repeat, fold, counts_before, counts_after, outliers_removed
    FROM _members
    WHERE len(counts_before) > 0
)
SELECT
    k.* EXCLUDE (board_id, config_id), m.repeat, m.fold, unnest(d.classes) AS class,
    unnest(m.counts_before) AS rows_before, unnest(m.counts_after) AS rows_after,
    k.resampler NOT IN ('none', 'class_weight') AND m.counts_before = m.counts_after AS no_op,
    m.outliers_removed
FROM _keys k
JOIN _datasets d USING (run_id, dataset)
JOIN distinct_counts m USING (run_id, config_id)
WHERE d.predicts_classes;
