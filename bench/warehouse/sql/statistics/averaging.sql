-- The rules by which each config's folds were averaged.
-- averaging: Whether its board weighs the folds and pools those of an existing score, and whether it is one.
CREATE VIEW _averaging AS
SELECT run_id, config_id, {'weighs': b.weighs_parts, 'pools': b.pools_scores, 'is_score': c.is_score} AS averaging
FROM _configs c JOIN _boards b USING (run_id, board_id);

-- Whether the estimates of two configs, of any runs, are equal when their predictions are.
CREATE MACRO _averaged_alike(one, other) AS one.weighs = other.weighs AND (
    one.pools = other.pools OR NOT (one.pools AND one.is_score OR other.pools AND other.is_score)
);
