-- The knots, reference levels and imputed values that go with the view coefficients.
-- patients: The development patients who have a value.
CREATE VIEW equation_variables AS
SELECT
    k.* EXCLUDE (board_id, config_id), v.variable, v.patients, v.knots, v.reference_level,
    v.other_levels, v.imputed
FROM _keys k JOIN _equation_variables v USING (run_id, dataset, validation, config);
