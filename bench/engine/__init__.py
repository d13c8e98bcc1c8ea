"""Doing fits: the store, the process pool and Dask."""
