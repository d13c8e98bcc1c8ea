"""Files to a typed table; data checks; downloads."""
