"""The short report, as a journal's manuscript. What it leaves out is in the supplement."""
