-- Each config's net benefit (Vickers and Elkin) at the cutoffs 0.01, ... 0.99. Treating no one gives 0.
-- cutoff: The risk above which one would act.
-- net_benefit: True positives for each patient, less false positives weighted by the cutoff's odds.
-- treat_all: The net benefit of acting on everyone.
CREATE VIEW decision_curves AS
SELECT
    s.* EXCLUDE (tp, fp, fn, tn, sensitivity, specificity, "precision", npv, accuracy, f1),
    (tp - fp * cutoff / (1 - cutoff)) / (tp + fp + fn + tn) AS net_benefit,
    (tp + fn - (fp + tn) * cutoff / (1 - cutoff)) / (tp + fp + fn + tn) AS treat_all
FROM threshold_sweep s
WHERE cutoff > 0 AND cutoff < 1;
