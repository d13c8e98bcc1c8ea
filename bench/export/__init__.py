"""The final model: a config refitted on all rows, its card, and scoring new rows with it."""
