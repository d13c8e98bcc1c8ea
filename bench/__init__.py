"""Compare prediction models on small, imbalanced clinical tables.

    run = bench.run("suites/study.toml")
    run.leaderboard
    bench.open().sql("FROM scores")

Each name is imported when it is first used, so that importing the package costs nothing.
"""

TYPE_CHECKING = False  # Importing `typing` would slow every command.
if TYPE_CHECKING:
    from bench.api import (
        NothingComputed,
        Run,
        Validation,
        Warehouse,
        calculator,
        fetch,
        load_model,
        open,
        pool,
        run,
        splits,
        validate,
    )
    from bench.errors import BenchError

__all__ = [
    "BenchError",
    "NothingComputed",
    "Run",
    "Validation",
    "Warehouse",
    "calculator",
    "fetch",
    "load_model",
    "open",
    "pool",
    "run",
    "splits",
    "validate",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("bench.errors" if name == "BenchError" else "bench.api"), name)

    def __dir__() -> list[str]:
        return __all__
