-- One row for each fold of a board.
CREATE VIEW folds AS
SELECT k.* EXCLUDE (board_id), f.repeat, f.fold, f.fold_name, f.train_size, f.test_size
FROM _board_keys k JOIN _folds f USING (run_id, board_id);
