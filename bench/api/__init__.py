"""The Python API. The package `bench` offers these names, and the commands are built on them."""

from bench.api.results import Run
from bench.api.running import NothingComputed, calculator, fetch, load_model, run, splits
from bench.api.validating import Validation, pool, validate
from bench.api.warehouse import Warehouse, open

__all__ = [
    "NothingComputed", "Run", "Validation", "Warehouse", "calculator", "fetch", "load_model",
    "open", "pool", "run", "splits", "validate",
]  # fmt: skip
