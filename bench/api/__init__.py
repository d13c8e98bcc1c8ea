"""The Python API. The package `bench` offers these names, and the commands are built on them."""

from bench.api.results import Run, Warehouse, open
from bench.api.running import NothingComputed, calculator, fetch, load_model, run, splits

__all__ = [
    "NothingComputed",
    "Run",
    "Warehouse",
    "calculator",
    "fetch",
    "load_model",
    "open",
    "run",
    "splits",
]
