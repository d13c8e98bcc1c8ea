-- One row for each fold of a board.
-- left_out: Rows that were not tested, because their patient has training rows.
CREATE VIEW folds AS
SELECT
    k.* EXCLUDE (board_id), f.repeat, f.fold, f.fold_name, f.train_size, f.test_size,
    coalesce(f.left_out, 0) AS left_out
FROM _board_keys k JOIN _folds f USING (run_id, board_id);
