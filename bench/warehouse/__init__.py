"""The DuckDB file, its writer and its views."""
