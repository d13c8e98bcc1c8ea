"""Files and frames to cells; where files are, and downloads."""
