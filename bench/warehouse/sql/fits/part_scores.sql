-- Each metric on the training, validation and test rows, as means over folds. A training score far
-- above the test score shows overfitting. Only the test score is an estimate of performance.
-- train_score: On the training rows. NULL unless the design scores them.
-- validation_score: On the validation part, or on the inner folds together. Decisions were made on
-- these rows, so it is optimistic. NULL when there were none. An SVM that is only tuned by AUC has just
-- the metrics of ranks here, as its inner fits are not calibrated.
-- test_score: On the test rows.
CREATE VIEW part_scores AS
SELECT
    k.* EXCLUDE (board_id, config_id), m.metric, avg(m.train) AS train_score,
    avg(m.held_out) AS validation_score, avg(m.test) AS test_score
FROM _keys k
JOIN _configs c USING (run_id, config_id)
JOIN _fold_metrics m USING (run_id, config_id)
WHERE c.status = 'complete' AND _is_scored(m.metric)
GROUP BY ALL;
