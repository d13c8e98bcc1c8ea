"""Draws figures in worker processes, while the main process queries the warehouse."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import TYPE_CHECKING

from bench.engine.local.processes import CONTEXT, initialize_worker, preload
from bench.steps.user_modules import UserModules

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_WORKERS = 3  # More would wait for the queries.

Draw = Callable[[], "Figure"]
Files = tuple[bytes, bytes]  # PNG and PDF.


def prepare_workers(*others: str) -> None:
    """Start the workers' imports in the background. This module itself imports no matplotlib."""
    preload([*others, "bench.report.figures.style", "matplotlib.backends.backend_pdf"])


def _to_files(draw: Draw) -> Files:
    from bench.report.figures.style import to_files

    return to_files(draw)


class Drawings:
    """Draws a report's figures in parallel.

    Each drawing function is pickled for a worker, so it must carry all its data and labels.
    """

    def __init__(self) -> None:
        from joblib import cpu_count

        prepare_workers()
        workers, state = min(max(cpu_count() - 1, 1), MAX_WORKERS), (UserModules(), {**os.environ})
        self._pool = ProcessPoolExecutor(workers, CONTEXT, initialize_worker, state)
        self._started: dict[str, tuple[Draw, Future[Files]]] = {}

    def start(self, name: str, draw: Draw) -> None:
        self._started[name] = draw, self._pool.submit(_to_files, draw)

    def finish(self) -> dict[str, Files]:
        """Return all the figures. This process draws those that no worker has started."""
        return {
            name: _to_files(draw) if future.cancel() else future.result()
            for name, (draw, future) in reversed(self._started.items())
        }

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
