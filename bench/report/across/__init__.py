"""Compares configs, or steps such as models, over the data sets that share a validation design."""
