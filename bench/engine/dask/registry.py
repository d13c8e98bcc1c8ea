"""The connection to a Dask scheduler, and the workers that have accepted a run."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import packages_distributions
from time import monotonic, sleep
from typing import Any
from uuid import uuid4

from bench.engine.dask import worker_state as remote
from bench.engine.jobs import reason_for
from bench.errors import BenchError, RunError
from bench.steps.code import LIBRARIES
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules

SECONDS_TO_CONNECT = 10
SECONDS_FOR_WORKERS = 30
SECONDS_BETWEEN_POLLS = 0.5
_ADDRESS = re.compile(r"((tcp|tls|wss?|ucxx?)://)?([\w.-]+|\[[\w:.%]+\]):\d{1,5}")
RESUME = "Finished fits are kept, and the same command resumes the run."

_log = logging.getLogger("bench")


class WorkerRegistry:
    """Keeps track of the cluster's workers, and admits those whose software matches this run's."""

    def __init__(
        self, address: str, time_limit: float, libraries: Sequence[str], packages: Collection[str]
    ) -> None:
        """Connect to the scheduler.

        The workers import `libraries` in advance. `packages` are those of the user's own steps,
        whose versions must match too.
        """
        self._address, self._time_limit = address, time_limit
        self._libraries, self._packages = libraries, packages
        self.token = uuid4().hex
        self.user_modules = UserModules()
        self.workers: dict[str, int] = {}  # With their numbers of threads.
        self._tables: dict[str, set[str]] = {}  # Those that each worker holds.
        self._refused: dict[str, str] = {}  # Workers, and why.
        self._polled_at = 0.0
        self.client = _connect(address)

    def refresh(self) -> None:
        """Update the list of workers, unless that was done a moment ago."""
        if monotonic() - self._polled_at > SECONDS_BETWEEN_POLLS:
            self._poll()

    def forget(self, worker: str) -> None:
        """Drop a worker that has lost the run's state, so the next poll registers it again."""
        self.workers.pop(worker, None)
        self._polled_at = 0.0

    def send(self, worker: str, tables: dict[str, Inputs]) -> None:
        """Send a worker the tables that it does not have yet."""
        held = self._tables[worker]
        if new := {name: inputs for name, inputs in tables.items() if name not in held}:
            held.update(new)
            if error := self._query([worker], remote.store_tables, self.token, new).get(worker):
                del self.workers[worker]
                self._refuse({worker: f"could not take the table: {reason_for(error)}"})

    def close(self) -> None:
        with suppress(Exception):  # Otherwise the workers clean up once they are idle.
            if (workers := [*self.workers]) and self.client.status == "running":
                self.client.run(remote.end_run, self.token, workers=workers, callback_timeout=2)
        # Dask logs a traceback when it is closed while it looks for a lost scheduler.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        with suppress(Exception):
            self.client.close(timeout=2)
        log.disabled = was_disabled

    @cached_property
    def _software(self) -> dict[str, str]:
        sent = {module.partition(".")[0] for module in self.user_modules.sources}
        packages = set(self._packages) - sent - LIBRARIES.keys() - {"__main__"}
        providers = packages_distributions() if packages else {}
        return remote.software(name for each in packages for name in providers.get(each, ()))

    def wait_for_workers(self) -> None:
        self._poll()
        deadline = monotonic() + SECONDS_FOR_WORKERS
        if not self.workers and not self._refused:
            _log.warning("Waiting up to %d s for a Dask worker to join.", SECONDS_FOR_WORKERS)
        while not self.workers:
            if self._refused:
                why = next(iter(self._refused.values()))
                raise RunError(f"every Dask worker was refused. {why}")
            if monotonic() > deadline:
                raise RunError(
                    f"the Dask scheduler at {self._address} has no workers. "
                    f"Start some with: dask worker {self._address}. {RESUME}"
                )
            sleep(SECONDS_BETWEEN_POLLS)
            self._poll()

    def _poll(self) -> None:
        """Drop the workers that are gone, and register new ones whose software matches."""
        self.check_connection()
        threads: dict[str, int] = self.client.nthreads()
        for name in self.workers.keys() - threads.keys():
            del self.workers[name]
            _log.warning("Lost the Dask worker %s. Others take over its fits.", name)
        self._refused = {name: why for name, why in self._refused.items() if name in threads}
        new = sorted(threads.keys() - self.workers.keys() - self._refused.keys())
        settings = remote.RunSettings(
            self.token, self._software, self.user_modules, self._time_limit, self._libraries
        )
        refused = {}
        for name, answer in self._query(new, remote.register_run, settings).items():
            if answer == settings.software:
                self.workers[name], self._tables[name] = threads[name], set()
            elif not isinstance(answer, OSError):  # One that cannot be reached is asked again.
                refused[name] = _difference(answer, settings.software)
        self._refuse(refused)
        self._polled_at = monotonic()

    def _refuse(self, reasons: dict[str, str]) -> None:
        for name, why in reasons.items():
            self._refused[name] = f"{name} {why}."
            if self.workers:  # Otherwise the run ends, and its error says why.
                _log.warning("Refused a Dask worker, which gets no fits: %s", self._refused[name])

    def _query(self, workers: list[str], *call: Any) -> dict[str, Any]:
        """Run a function with its arguments on each worker, and return answers or exceptions."""
        return dict(self.client.run(*call, workers=workers, on_error="return")) if workers else {}

    def check_connection(self) -> None:
        if self.client.status != "running":
            raise ConnectionError

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn the errors of a lost connection into a message for the user."""
        try:
            yield
        except Exception as error:
            is_lost = isinstance(error, OSError) or self.client.status != "running"
            if is_lost and not isinstance(error, BenchError):
                raise RunError(f"lost the Dask scheduler at {self._address}. {RESUME}") from None
            raise


def _connect(address: str) -> Any:
    if not isinstance(address, str) or not _ADDRESS.fullmatch(address):
        raise BenchError(
            f'"{address}" is no scheduler address. "dask scheduler" prints one, '
            "such as tcp://HOST:8786."
        )
    try:
        from distributed import Client
    except ImportError:
        raise BenchError(
            "a scheduler needs Dask. Install it with: pip install 'foldbench[cluster]'"
        ) from None
    try:
        # Given an address, a client listens on no port and contacts no other host.
        return Client(  # type: ignore[no-untyped-call]
            address, timeout=SECONDS_TO_CONNECT, set_as_default=False, direct_to_workers=False
        )
    except Exception as error:
        cause = reason_for(error.__cause__ or error).rstrip(".: ")
        raise RunError(
            f"cannot reach a Dask scheduler at {address} ({cause}). Check the address, "
            'and that "dask scheduler" is running there.'
        ) from None


def _difference(theirs: dict[str, str] | BaseException, ours: dict[str, str]) -> str:
    """Describe how a worker's software differs from this run's, and how to fix that."""
    fix = "Start it from the same Python environment as this run"
    if isinstance(theirs, BaseException):
        return f"cannot run this foldbench ({reason_for(theirs)}). {fix}"
    names = (name for name in ours if theirs.get(name) != ours[name])
    listed = "; ".join(f"{name} {theirs.get(name, 'absent')}, not {ours[name]}" for name in names)
    return f"has {listed}. {fix}"
