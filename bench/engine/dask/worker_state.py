"""A run's state inside a Dask worker: its tables, and a worker process for each thread.

Dask cannot stop a running task, and a crash would take its worker down. So a task only waits
while a process of ours does the jobs, and time limits and crashes are as on one machine.
"""

import multiprocessing
import pickle
import shutil
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import wait
from pathlib import Path
from tempfile import mkdtemp
from time import monotonic
from typing import Any, NamedTuple

from bench.engine.jobs import Failure, JobResult
from bench.engine.local.processes import preload
from bench.engine.local.worker import Workers, share
from bench.fingerprint import fingerprint
from bench.steps.code import library_version, versions
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules

# After this long a task returns what it has, so that a lost worker costs little.
_SECONDS_PER_TASK = 2.0
_SECONDS_BETWEEN_CHECKS = 1.0
_SECONDS_IDLE = 600  # Then the run is taken for dead. One that is alive registers again.

_runs: dict[str, "_RunState"] = {}


class RunSettings(NamedTuple):
    """What a Dask worker is told when a run registers with it."""

    token: str  # Names the run.
    software: dict[str, str]
    user_modules: UserModules
    time_limit: float
    libraries: Sequence[str]


def software(distributions: Iterable[str]) -> dict[str, str]:
    """Return the versions of the software that must match between a run and its workers."""
    found = {**versions(), "foldbench code": fingerprint("bench")[:12]}
    return found | {name: library_version(name) for name in distributions if name not in found}


class _RunState:
    def __init__(self, settings: RunSettings, folder: str) -> None:
        self.settings = settings
        self.folder = Path(mkdtemp(prefix="foldbench-", dir=folder))
        self.tables: dict[str, Inputs | Path] = {}
        self.used_at = monotonic()
        self.ended = threading.Event()
        self._workers = Workers(settings.time_limit)
        self._lock = threading.Lock()
        threading.Thread(target=self._clean_up_at_end, daemon=True).start()

    def perform(self, slot: int, table: str, work: bytes | Failure) -> JobResult | None:
        with self._lock:
            if self.ended.is_set():
                return None
            worker = self._workers.get(slot, self.settings.user_modules)
        future = worker.submit(work, self.tables[table])
        while not self.ended.is_set():
            self.used_at = monotonic()
            if wait([future], _SECONDS_BETWEEN_CHECKS).done:
                return worker.result(future)
            self.end_if_abandoned()
        return None

    def end_if_abandoned(self) -> None:
        """End the run if the scheduler has dropped this task, as it does when its client dies."""
        from distributed import get_client, get_worker

        worker = get_worker()
        tasks = get_client().processing([worker.address])  # type: ignore[no-untyped-call]
        if worker.get_current_task() not in tasks[worker.address]:
            self.ended.set()

    def _clean_up_at_end(self) -> None:
        while not self.ended.wait(_SECONDS_IDLE / 10):
            if monotonic() - self.used_at > _SECONDS_IDLE:
                self.ended.set()
        if _runs.get(self.settings.token) is self:
            del _runs[self.settings.token]
        with self._lock:
            self._workers.close()
        shutil.rmtree(self.folder, ignore_errors=True)


def register_run(settings: RunSettings, dask_worker: Any) -> dict[str, str]:
    """Accept the run if this worker's software versions match the run's, and return them."""
    if (own := software(settings.software)) == settings.software:
        # Python forbids a daemon to have children, lest they outlive it. Ours never do.
        multiprocessing.current_process().daemon = False
        preload(settings.libraries)
        end_run(settings.token)
        _runs[settings.token] = _RunState(settings, dask_worker.local_directory)
    return own


def store_tables(token: str, tables: dict[str, Inputs]) -> None:
    if run := _runs.get(token):
        run.used_at = monotonic()
        run.tables |= {name: share(inputs, run.folder) for name, inputs in tables.items()}


def run_jobs(token: str, slot: int, pickled_jobs: bytes) -> list[JobResult] | None:
    """Run a batch's jobs for a few seconds, and return the results of those that were done.

    Return None if this worker has lost the run's state, so that the run must register again.
    """
    jobs: list[tuple[str, bytes | Failure]] = pickle.loads(pickled_jobs)
    run = _runs.get(token)
    if run is None or run.ended.is_set() or any(table not in run.tables for table, _ in jobs):
        return None
    results, deadline = [], monotonic() + _SECONDS_PER_TASK
    for job in jobs:
        if monotonic() > deadline or (result := run.perform(slot, *job)) is None:
            break
        results.append(result)
    run.end_if_abandoned()
    return results


def end_run(token: str) -> None:
    if run := _runs.get(token):
        run.ended.set()
