-- From format 2, that of foldbench 0.2.0.
ALTER TABLE _datasets ADD COLUMN rare_statuses VARCHAR[];
