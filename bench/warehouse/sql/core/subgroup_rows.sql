-- One row for each member of each subgroup that the suite declared.
CREATE VIEW subgroup_rows AS
SELECT k.*, s.subgroup, s.definition, unnest(s.row_ids) AS row_id
FROM _dataset_keys k JOIN _subgroups s USING (run_id, dataset);
