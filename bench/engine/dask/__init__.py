"""The engine for a Dask cluster."""
