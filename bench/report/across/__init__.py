"""Configs, or the levels of one axis, compared over the data sets that share a design."""
