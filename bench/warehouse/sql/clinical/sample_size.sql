-- The rows behind the view sample_size.
-- patients: The development rows, or their groups where the suite names a group.
-- r2: The Cox-Snell R2 that the model is expected to reach.
CREATE TABLE _sample_sizes (
    run_id INTEGER, dataset VARCHAR, model VARCHAR, parameters INTEGER, patients BIGINT,
    required BIGINT, r2 DOUBLE, assumption VARCHAR, for_shrinkage BIGINT, for_optimism BIGINT,
    for_precision BIGINT, for_spread BIGINT
);

-- The patients needed to develop each model, by Riley's criteria for a regression of its size.
-- patients: The development rows, or their groups where the suite names a group.
-- r2: The Cox-Snell R2 that the model is expected to reach; for a continuous outcome, the usual one.
CREATE VIEW sample_size AS
SELECT k.*, s.* EXCLUDE (run_id, dataset)
FROM _dataset_keys k JOIN _sample_sizes s USING (run_id, dataset);
