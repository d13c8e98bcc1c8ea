"""Draws figures in worker processes, while this one waits for the warehouse's answers."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

from joblib import cpu_count
from matplotlib.figure import Figure

from bench.engine.local.processes import CONTEXT, initialize_worker, preload
from bench.report import wording
from bench.report.figures.style import to_files
from bench.steps.user_modules import UserModules

MOST_WORKERS = 3  # More would wait for the queries.

Draw = Callable[[], Figure]
Files = tuple[bytes, bytes]  # PNG and PDF.


class Drawings:
    def __init__(self) -> None:
        preload([__name__, "matplotlib.backends.backend_pdf"])
        workers, state = min(max(cpu_count() - 1, 1), MOST_WORKERS), (UserModules(), {**os.environ})
        self._pool = ProcessPoolExecutor(workers, CONTEXT, initialize_worker, state)
        # The first submission waits for the workers' imports, so a thread makes them all.
        self._sender = ThreadPoolExecutor(1)
        self._started: dict[str, tuple[Draw, Future[Future[Files]]]] = {}

    def start(self, name: str, draw: Draw) -> None:
        sent = self._sender.submit(self._pool.submit, _in_worker, draw, dict(wording.TITLES))
        self._started[name] = draw, sent

    def finish(self) -> dict[str, Files]:
        """Return all the figures. This process draws the last ones, until it meets the workers."""
        return {
            name: to_files(draw) if sent.result().cancel() else sent.result().result()
            for name, (draw, sent) in reversed(self._started.items())
        }

    def close(self) -> None:
        self._sender.shutdown(cancel_futures=True)
        self._pool.shutdown(cancel_futures=True)


def _in_worker(draw: Draw, titles: dict[str, str]) -> Files:
    wording.TITLES |= titles
    return to_files(draw)
