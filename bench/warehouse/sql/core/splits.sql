-- One row for each test row of each fold.
CREATE VIEW splits AS
SELECT k.* EXCLUDE (board_id), s.repeat, s.fold, s.row_id
FROM _board_keys k JOIN _splits s USING (run_id, board_id);
