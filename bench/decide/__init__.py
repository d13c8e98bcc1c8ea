"""Decisions over stored predictions: tuning, ensembles, calibration, thresholds."""
