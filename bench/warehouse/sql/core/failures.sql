-- One row for each fold that failed. A config with such a fold has no score and no rank.
CREATE VIEW failures AS
SELECT k.* EXCLUDE (board_id, config_id), f.repeat, f.fold, f.reason
FROM _keys k JOIN _fits f USING (run_id, config_id)
WHERE f.reason IS NOT NULL;
