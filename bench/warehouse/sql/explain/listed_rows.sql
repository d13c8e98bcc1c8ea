-- The test rows that the suite listed under [explain]. A report shows the values of no other row.
CREATE VIEW listed_rows AS
SELECT k.* EXCLUDE (board_id), l.row_id
FROM _board_keys k JOIN _listed_rows l USING (run_id, dataset, validation);
