"""What a user's own step reads while it runs, so that its fits go stale when that changes."""
