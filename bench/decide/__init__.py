"""The decisions made from inner predictions: tuning, ensembles, calibration and thresholds."""
