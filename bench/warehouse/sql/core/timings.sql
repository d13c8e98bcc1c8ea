-- One row for each stage of each fold. Work that configs share is counted for each of them.
CREATE VIEW timings AS
SELECT k.* EXCLUDE (board_id, config_id), t.repeat, t.fold, t.stage, t.seconds
FROM _keys k JOIN _timings t USING (run_id, config_id);
