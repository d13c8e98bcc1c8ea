"""Decisions learnt from the training rows alone: tuning, ensembles, calibration, thresholds.

Each is made from "inner predictions": the out-of-fold predictions of a cross-validation within the
training rows.
"""
