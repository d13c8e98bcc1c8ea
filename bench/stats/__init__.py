"""Estimates, confidence intervals and rankings, computed from stored predictions."""
