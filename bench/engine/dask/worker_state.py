"""What a run keeps inside a Dask worker: its tables, and a lane for each thread.

Dask cannot stop a running task, and a crash would take its worker down. So a task only waits
while a lane does the jobs, and time limits and crashes are as on one machine.
"""

import multiprocessing
import pickle
import shutil
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import mkdtemp
from time import monotonic
from typing import Any
from uuid import uuid4

from bench.engine.jobs import JobResult
from bench.engine.local.processes import preload
from bench.engine.local.worker import Lane, share
from bench.fingerprint import fingerprint
from bench.steps.code import versions
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules

# After this long a task hands back what it has, so that a lost worker costs little.
_SECONDS_A_TASK = 2.0
_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_IDLE = 600  # Then the run is taken for dead. One that is alive settles in again.

_guests: dict[str, "_Guest"] = {}


@dataclass(frozen=True)
class Terms:
    token: str  # Names the run.
    software: dict[str, str]
    user_modules: UserModules
    time_limit: float
    libraries: Sequence[str]


def software(distributions: Iterable[str]) -> dict[str, str]:
    """All that must be the same on both sides for a key to mean the same."""
    found = {**versions(), "foldbench code": fingerprint("bench")[:12]}
    for name in set(distributions) - found.keys():
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


class _Guest:
    def __init__(self, terms: Terms, folder: str) -> None:
        self.terms = terms
        self.folder = Path(mkdtemp(prefix="foldbench-", dir=folder))
        self.tables: dict[str, Inputs | Path] = {}
        self.used_at = monotonic()
        self.ended = threading.Event()
        self._lanes: dict[int, Lane] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._tidy_up_at_end, daemon=True).start()

    def perform(self, slot: int, table: str, work: bytes) -> JobResult | None:
        with self._lock:
            if self.ended.is_set():
                return None
            if slot not in self._lanes:
                self._lanes[slot] = Lane(self.terms.user_modules, self.terms.time_limit)
            lane = self._lanes[slot]
        future = lane.submit(work, self.tables[table])
        while True:
            self.used_at = monotonic()
            if wait([future], _SECONDS_BETWEEN_LOOKS).done:
                break
            if self.ended.is_set():
                return None
        outcome = lane.outcome(future)
        if outcome is None:
            with self._lock:
                self._lanes.pop(slot, None)
            lane.stop()
            lane.join()
        return outcome

    def _tidy_up_at_end(self) -> None:
        while not self.ended.wait(_SECONDS_IDLE / 10):
            if monotonic() - self.used_at > _SECONDS_IDLE:
                self.ended.set()
        if _guests.get(self.terms.token) is self:
            del _guests[self.terms.token]
        with self._lock:
            lanes = list(self._lanes.values())
        for lane in lanes:
            lane.stop()
        for lane in lanes:
            lane.join()
        shutil.rmtree(self.folder, ignore_errors=True)


def _plugin() -> Any:
    from distributed import WorkerPlugin

    class EndsAbandonedRuns(WorkerPlugin):
        def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
            # The scheduler drops a running task when its client dies.
            if start == "executing" and finish in ("released", "cancelled"):
                leave(str(key).partition("-")[0])

    return EndsAbandonedRuns()


def task_key(token: str) -> str:
    """Return a new key, from which the plugin can tell the run."""
    return f"{token}-{uuid4().hex}"


async def settle(terms: Terms, dask_worker: Any) -> dict[str, str]:
    """Gives this worker's software. The run is let in only if that is its own."""
    if (own := software(terms.software)) == terms.software:
        # Python forbids a daemon to have children, lest they outlive it. A lane never does.
        multiprocessing.current_process().daemon = False
        preload(terms.libraries)
        await dask_worker.plugin_add(_plugin(), name="foldbench", catch_errors=False)
        leave(terms.token)
        _guests[terms.token] = _Guest(terms, dask_worker.local_directory)
    return own


def keep(token: str, tables: dict[str, Inputs]) -> None:
    if guest := _guests.get(token):
        guest.used_at = monotonic()
        guest.tables |= {name: share(inputs, guest.folder) for name, inputs in tables.items()}


def perform_some(token: str, slot: int, pickled_jobs: bytes) -> list[JobResult] | None:
    """The outcomes of the first jobs. None when the run must settle in again."""
    # Work that could not be pickled comes as its outcome.
    jobs: list[tuple[str, bytes] | JobResult] = pickle.loads(pickled_jobs)
    guest, tables = _guests.get(token), {job[0] for job in jobs if isinstance(job, tuple)}
    if guest is None or guest.ended.is_set() or not tables <= guest.tables.keys():
        return None
    outcomes, deadline = [], monotonic() + _SECONDS_A_TASK
    for job in jobs:
        if (outcome := guest.perform(slot, *job) if isinstance(job, tuple) else job) is None:
            break
        outcomes.append(outcome)
        if monotonic() > deadline:
            break
    return outcomes


def leave(token: str) -> None:
    if guest := _guests.get(token):
        guest.ended.set()
