"""Read the untyped cells of files and data frames, and find or download the files."""
