"""Draws figures in worker processes, while the main process queries the warehouse."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor

from joblib import cpu_count
from matplotlib.figure import Figure

from bench.engine.local.processes import CONTEXT, initialize_worker, preload
from bench.report.figures.style import to_files
from bench.steps.user_modules import UserModules

MAX_WORKERS = 3  # More would wait for the queries.

Draw = Callable[[], Figure]
Files = tuple[bytes, bytes]  # PNG and PDF.


class Drawings:
    """Draws a report's figures in parallel.

    Each drawing function is pickled for a worker, so it must carry all its data and labels.
    """

    def __init__(self) -> None:
        preload([to_files.__module__, "matplotlib.backends.backend_pdf"])
        workers, state = min(max(cpu_count() - 1, 1), MAX_WORKERS), (UserModules(), {**os.environ})
        self._pool = ProcessPoolExecutor(workers, CONTEXT, initialize_worker, state)
        self._started: dict[str, tuple[Draw, Future[Files]]] = {}

    def start(self, name: str, draw: Draw) -> None:
        self._started[name] = draw, self._pool.submit(to_files, draw)

    def finish(self) -> dict[str, Files]:
        """Return all the figures. This process draws those that no worker has started."""
        return {
            name: to_files(draw) if future.cancel() else future.result()
            for name, (draw, future) in reversed(self._started.items())
        }

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
