-- Each metric of each fold on its training, validation and test rows.
-- train_score: On the training rows. NULL unless the design scores them.
-- validation_score: On the validation part, or on the inner folds together.
-- test_score: On the test rows.
CREATE VIEW fold_part_metrics AS
SELECT
    k.* EXCLUDE (board_id, config_id), m.repeat, m.fold, m.metric, m.train AS train_score,
    m.held_out AS validation_score, m.test AS test_score
FROM _keys k JOIN _fold_metrics m USING (run_id, config_id)
WHERE _is_scored(m.metric);
