-- The columns that name a board in other views.
CREATE VIEW _board_keys AS
SELECT run_id, d.suite, d.latest, dataset, b.validation, d.leaky, b.board_id
FROM _boards b JOIN _dataset_keys d USING (run_id, dataset);

-- One row for each data set under each validation design. Configs are ranked within a board.
-- kind: kfold, holdout, bootstrap, sites, temporal or external.
CREATE VIEW boards AS
SELECT
    k.* EXCLUDE (board_id), b.kind, b.folds, b.repeats, b.test_share, b.validation_share,
    b.inner_folds, b.grouped, b.splits_digest
FROM _board_keys k JOIN _boards b USING (run_id, board_id);
