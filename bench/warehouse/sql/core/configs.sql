-- The columns that name a config in other views, and the numbers that the tables know it by.
CREATE VIEW _keys AS
SELECT
    b.* EXCLUDE (board_id), c.config, c.imputer, c.outliers, c.scaler, c.selector, c.resampler,
    c.model, c.calibration, c.threshold, c.board_id, c.config_id
FROM _board_keys b JOIN _configs c USING (run_id, board_id);

-- One row for each config on each board, whether or not it could be scored.
-- status: complete, failed (in at least one fold) or skipped.
-- reason: Why it was skipped, or why its first failed fold failed.
-- is_score: Whether it is an existing score, which has no imputer or scaler whatever its axes say.
-- methods: The sentences that a Methods section states about its models.
-- is_imported: Whether its predictions were made elsewhere. No step was then applied, whatever its axes say.
CREATE VIEW configs AS
SELECT k.* EXCLUDE (board_id, config_id), c.description, c.status, c.reason, c.is_score, c.methods, c.is_imported,
    c.is_primary_model
FROM _keys k JOIN _configs c USING (run_id, config_id);
