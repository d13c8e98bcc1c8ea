-- How often the selector kept each feature, over all folds and ensemble members.
-- times_selected: Fits that kept the feature.
-- fits: Fits that selected features.
-- frequency: The share of the fits that kept it.
CREATE VIEW selection_frequency AS
WITH selecting AS (
    SELECT run_id, config_id, count(*) AS fits
    FROM _members
    WHERE selected IS NOT NULL
    GROUP BY ALL
),
kept AS (
    SELECT run_id, config_id, position, count(*) AS times
    FROM (SELECT run_id, config_id, unnest(list_distinct(selected)) AS position FROM _members)
    GROUP BY ALL
)
SELECT
    k.* EXCLUDE (board_id, config_id), f.feature, coalesce(kept.times, 0) AS times_selected,
    selecting.fits, times_selected / selecting.fits AS frequency
FROM _keys k
JOIN selecting USING (run_id, config_id)
JOIN _features f USING (run_id, dataset)
LEFT JOIN kept USING (run_id, config_id, position);
