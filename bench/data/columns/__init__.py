"""Turn cells into typed columns, for the training file and for new data."""
