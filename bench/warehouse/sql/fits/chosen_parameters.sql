-- Each hyperparameter that the suite set or tuned, as it was used in each fold.
-- value: The hyperparameter's value, as text.
CREATE VIEW chosen_parameters AS
SELECT k.* EXCLUDE (board_id, config_id), p.repeat, p.fold, p.member, p.parameter, p.value, p.tuned
FROM _keys k JOIN _parameters p USING (run_id, config_id);
