-- The card of each points score, from a fit on all development rows: one row for each band of a
-- number, and for each level that at least five patients have.
-- level: The level, or the value of a number that has only two. NULL for a band.
CREATE VIEW points_items AS
SELECT
    k.* EXCLUDE (board_id, config_id), i.feature, i.at_least, i.below, i.level, i.points,
    i.points_if_missing
FROM _keys k JOIN _points_items i USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, i.position;
