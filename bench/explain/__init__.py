"""Explanations of out-of-fold predictions."""
