"""Data checks: what stops a run, what is left out, and what is reported."""
