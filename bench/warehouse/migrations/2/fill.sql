-- Fills in what format 1 left unsaid.
UPDATE _datasets SET
    outcome = CASE WHEN positive IS NULL THEN 'multiclass' ELSE 'binary' END, weighted = false,
    from_file = source NOT IN ('frame', 'breast_cancer', 'breast_cancer_thinned')
WHERE classes IS NOT NULL;
