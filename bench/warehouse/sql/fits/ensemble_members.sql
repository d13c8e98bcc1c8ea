-- The members of each ensemble in each fold, with their weights.
-- weight: The member's share of the vote. NULL in a stack.
CREATE VIEW ensemble_members AS
SELECT k.* EXCLUDE (board_id, config_id), m.repeat, m.fold, m.member, m.weight, m.inner_score, m.params
FROM _keys k JOIN _members m USING (run_id, config_id)
WHERE m.member <> k.model;
