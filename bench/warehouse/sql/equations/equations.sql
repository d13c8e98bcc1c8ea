-- One row for each regression that was fitted on all development rows, for its equation.
-- reason: Why it has no equation.
CREATE VIEW equations AS
SELECT
    k.* EXCLUDE (board_id, config_id), e.errors, e.no_errors_after, e.imputations, e.reason, e.link,
    e.clipped_at
FROM _keys k JOIN _equations e USING (run_id, dataset, validation, config);
