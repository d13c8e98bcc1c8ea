"""The reports of an external validation, and of several that are pooled."""
