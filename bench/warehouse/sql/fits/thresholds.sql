-- The threshold that each fold used.
CREATE VIEW thresholds AS
SELECT k.* EXCLUDE (board_id, config_id), f.repeat, f.fold, f.chosen_threshold
FROM _keys k JOIN _fits f USING (run_id, config_id)
WHERE f.chosen_threshold IS NOT NULL;
