-- From format 2, that of foldbench 0.2.0. The folder 3/ fills the new columns and tables.
ALTER TABLE _datasets ADD COLUMN rare_statuses VARCHAR[];
ALTER TABLE _estimates ADD COLUMN ci_low DOUBLE;
ALTER TABLE _estimates ADD COLUMN ci_high DOUBLE;
ALTER TABLE IF EXISTS _learning_curves ADD COLUMN ci_low DOUBLE;
ALTER TABLE IF EXISTS _learning_curves ADD COLUMN ci_high DOUBLE;
ALTER TABLE _folds ADD COLUMN weight DOUBLE;
ALTER TABLE _boards ADD COLUMN class_widening DOUBLE;
ALTER TABLE _boards ADD COLUMN weighs_parts BOOLEAN;
ALTER TABLE _boards ADD COLUMN pools_scores BOOLEAN;
ALTER TABLE _boards ADD COLUMN clustering DOUBLE;
ALTER TABLE _standings RENAME corrected_low TO low_shift;
ALTER TABLE _standings RENAME corrected_high TO high_shift;
ALTER TABLE _predictions ADD COLUMN prediction_low DOUBLE;
ALTER TABLE _predictions ADD COLUMN prediction_high DOUBLE;
ALTER TABLE IF EXISTS _equations ADD COLUMN clipped_at DOUBLE;
ALTER TABLE _attributions ADD COLUMN weight DOUBLE;
ALTER TABLE _configs ADD COLUMN methods VARCHAR[];
