"""The ordinary names of models, outcomes, features and subgroups, for text, tables and figures."""
