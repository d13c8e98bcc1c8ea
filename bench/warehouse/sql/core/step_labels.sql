-- One row for each step or ensemble to which a suite gave a label.
-- axis: The axis of the matrix, such as model or imputer.
-- name: The name under which the suite declares the step or ensemble.
-- label: Its name inside a sentence.
CREATE VIEW step_labels AS
SELECT run_id, r.suite, r.latest, l.axis, l.name, l.label FROM _labels l JOIN runs r USING (run_id);
