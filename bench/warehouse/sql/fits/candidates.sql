-- Every candidate that tuning tried in each fold, with its inner score.
-- params: The candidate's hyperparameters, as JSON.
CREATE VIEW candidates AS
SELECT
    k.* EXCLUDE (board_id, config_id), c.repeat, c.fold, c.member, c.candidate, c.params,
    c.inner_score, c.chosen
FROM _keys k JOIN _candidates c USING (run_id, config_id);
