-- Each config's AUC, accuracy, sensitivity, specificity, precision and NPV in each subgroup that the
-- suite declares. With more than two classes, only accuracy. What is undefined is NULL.
-- positives: Those of them that are positive; NULL with more than two classes.
CREATE VIEW subgroup_scores AS
SELECT k.* EXCLUDE (board_id, config_id), scored.*
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _boards design ON design.run_id = k.run_id AND design.board_id = k.board_id,
LATERAL (
    WITH declared AS (
        SELECT s.subgroup, s.definition, s.row_ids, d.positive IS NOT NULL AS two_classes
        FROM _subgroups s JOIN _datasets d USING (run_id, dataset)
        WHERE s.run_id = k.run_id AND s.dataset = k.dataset
    ), members AS (
        SELECT t.*, subgroup AS cell, two_classes
        FROM _tested(k.run_id, k.config_id) t
        JOIN (SELECT subgroup, two_classes, unnest(row_ids) AS row_id FROM declared) USING (row_id)
    ), wanted AS (
        SELECT subgroup, definition, two_classes, metric
        FROM declared CROSS JOIN (
            VALUES ('roc_auc'), ('accuracy'), ('sensitivity'), ('specificity'), ('precision'), ('npv')
        ) AS metrics (metric)
        WHERE two_classes OR metric = 'accuracy'
    ), tried AS (
        SELECT m.* EXCLUDE (cell), correct AS success, [subgroup, metric] AS cell
        FROM members m JOIN wanted ON subgroup = m.cell
        WHERE CASE metric
            WHEN 'accuracy' THEN true
            WHEN 'sensitivity' THEN positive
            WHEN 'specificity' THEN NOT positive
            WHEN 'precision' THEN called
            WHEN 'npv' THEN NOT called
        END
    ), ranked AS (
        SELECT * FROM members WHERE two_classes
    ), estimates AS (
        SELECT s.* EXCLUDE (cell, mean_probability), cell[1] AS subgroup, cell[2] AS metric
        FROM _shares('tried') s
        UNION ALL BY NAME
        SELECT a.* EXCLUDE (cell), cell AS subgroup, 'roc_auc' AS metric
        FROM _aucs('ranked', design, k.config = 'baseline') a
    )
    SELECT
        subgroup, definition, coalesce(max(trials) OVER in_subgroup, 0) AS patients,
        CASE WHEN two_classes THEN
            coalesce(max(trials) FILTER (metric = 'sensitivity') OVER in_subgroup, 0)
        END AS positives,
        metric, estimate, ci_low, ci_high, method, successes, trials
    FROM wanted LEFT JOIN estimates USING (subgroup, metric)
    WINDOW in_subgroup AS (PARTITION BY subgroup)
) scored
WHERE c.status = 'complete';
