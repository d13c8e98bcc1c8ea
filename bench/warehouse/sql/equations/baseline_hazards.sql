-- The baseline of each Cox or Fine–Gray regression, at each horizon and at a grid of earlier times.
-- A cause-specific model has one for each cause, on the intervals over which its risk is summed.
-- cause: event, or competing for all the competing events together.
-- step: The number of the interval, from 1.
-- time: The end of the interval; NULL where that is a patient's own time.
-- cumulative_hazard: The cumulative hazard by then, where every term is 0.
CREATE VIEW baseline_hazards AS
SELECT k.* EXCLUDE (board_id, config_id), b.cause, b.step, b.time, b.cumulative_hazard
FROM _keys k JOIN _baseline_hazards b USING (run_id, dataset, validation, config)
ORDER BY k.run_id, k.config_id, b.position;
