"""The engine for a Dask cluster. `guest.py` is its other half, inside each Dask worker."""

import logging
import pickle
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import packages_distributions
from queue import Empty, SimpleQueue
from time import monotonic, sleep
from typing import Any, NamedTuple
from uuid import uuid4

from bench.engine import guest
from bench.engine.jobs import Failure, Job, Outcome, reason_for
from bench.engine.schedule import Pace, Schedule
from bench.errors import BenchError, RunError
from bench.steps.code import LIBRARIES
from bench.steps.user_modules import UserModules

SECONDS_TO_CONNECT = 10
SECONDS_FOR_WORKERS = 30
_SECONDS_BETWEEN_ROLL_CALLS = 0.5
# A task costs some 30 ms in messages, so it holds about this much work.
_SECONDS_A_TASK = 1.0
_MOST_JOBS_A_TASK = 200
_MOST_LOSSES_A_JOB = 5
_ADDRESS = re.compile(r"((tcp|tls|wss?|ucxx?)://)?([\w.-]+|\[[\w:.%]+\]):\d{1,5}")
_RESUME = "Finished fits are kept, and the same command resumes the run."

_log = logging.getLogger("bench")


class _Slot(NamedTuple):
    """One thread of a worker."""

    worker: str
    number: int


@dataclass
class _Host:
    threads: int
    tables: set[str] = field(default_factory=set)


class Cluster:
    def __init__(
        self,
        address: str,
        most_slots: int | None,
        time_limit: float,
        libraries: Sequence[str],
        packages: Collection[str] = (),
    ) -> None:
        """`libraries` are imported ahead. `packages` are those of the user's own steps."""
        self._packages = packages
        self._address, self._most_slots = address, most_slots
        self._time_limit, self._libraries = time_limit, libraries
        self._token = uuid4().hex
        self._user_modules = UserModules()
        self._hosts: dict[str, _Host] = {}
        self._refused: dict[str, str] = {}  # Workers, and why.
        self._called_at = 0.0
        self._pace = Pace()
        self._client = _connect(address)

    def warm_up(self) -> None: ...

    def start(self, user_modules: UserModules) -> int:
        self._user_modules = user_modules
        with self._reporting():
            self._wait_for_workers()
        return len(self._slots())

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Outcome]]:
        schedule, left = Schedule(jobs, self._pace), set(jobs)
        busy: dict[_Slot, tuple[Any, list[Job]]] = {}
        done: SimpleQueue[tuple[_Slot, Any]] = SimpleQueue()
        losses: dict[Job, int] = {}
        seconds_each = sum(map(self._pace.of, jobs)) / max(1, len(jobs))

        def feed(slot: _Slot, slots: int) -> None:
            # Tasks shrink towards the end of a wave, so that workers finish together.
            seconds = min(_SECONDS_A_TASK, max(0.1, seconds_each * len(left) / slots / 2))
            if some := self._take(schedule, slot, seconds):
                future = self._submit(slot, some)
                busy[slot] = future, some
                future.add_done_callback(lambda _: done.put((slot, future)))

        def settle_up(slot: _Slot, outcomes: list[Outcome]) -> list[tuple[Job, Outcome]]:
            some = busy.pop(slot)[1]
            if not outcomes:
                losses[some[0]] = losses.get(some[0], 0) + 1
                if losses[some[0]] >= _MOST_LOSSES_A_JOB:
                    outcomes = [Outcome(Failure("each Dask worker that tried it was lost"))]
            if rest := some[len(outcomes) :]:
                schedule.give_back(slot, rest)
            return list(zip(some, outcomes, strict=False))

        known: set[_Slot] = set()
        finished: list[tuple[Job, Outcome]] = []
        while left:
            with self._reporting():
                if monotonic() - self._called_at > _SECONDS_BETWEEN_ROLL_CALLS:
                    self._roll_call()
                for slot in [slot for slot in known if slot.worker not in self._hosts]:
                    known.remove(slot)
                    schedule.give_back(slot)
                    if slot in busy:
                        busy[slot][0].cancel()
                        finished += settle_up(slot, [])
                if not self._hosts and not finished:
                    self._wait_for_workers()
                slots = self._slots()
                for slot in known.difference(slots, busy):
                    schedule.give_back(slot)
                known.update(slots)
                for slot in slots:
                    if slot not in busy and slot.worker in self._hosts:
                        feed(slot, len(slots))
                with suppress(Empty):
                    slot, future = done.get(timeout=_SECONDS_BETWEEN_ROLL_CALLS)
                    if slot in busy and busy[slot][0] is future:
                        finished += settle_up(slot, self._outcomes(slot, future))
            for job, outcome in finished:
                left.remove(job)
                self._pace.observe(job, outcome.seconds)
                yield job, outcome
            finished.clear()

    def close(self) -> None:
        with suppress(Exception):  # Workers tidy up by themselves after a run that could not say.
            if self._hosts and self._client.status == "running":
                self._client.run(
                    guest.leave, self._token, workers=[*self._hosts], callback_timeout=2
                )
        # Dask logs a traceback when it is closed while it looks for a lost scheduler.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        with suppress(Exception):
            self._client.close(timeout=2)
        log.disabled = was_disabled

    @cached_property
    def _software(self) -> dict[str, str]:
        sent = {module.partition(".")[0] for module in self._user_modules.sources}
        packages = set(self._packages) - sent - LIBRARIES.keys() - {"__main__"}
        providers = packages_distributions() if packages else {}
        return guest.software(name for package in packages for name in providers.get(package, ()))

    def _slots(self) -> list[_Slot]:
        slots = (_Slot(name, k) for name, host in self._hosts.items() for k in range(host.threads))
        return list(slots)[: self._most_slots]

    def _take(self, schedule: Schedule, slot: _Slot, seconds: float) -> list[Job]:
        some: list[Job] = []
        while seconds > 0 and len(some) < _MOST_JOBS_A_TASK:
            if (job := schedule.next_for(slot, idle=not some)) is None:
                break
            some.append(job)
            seconds -= self._pace.of(job)
        return some

    def _submit(self, slot: _Slot, jobs: list[Job]) -> Any:
        held = self._hosts[slot.worker].tables
        if new := {table: job.inputs for job in jobs if (table := _table(job)) not in held}:
            held.update(new)
            if error := self._ask([slot.worker], guest.keep, self._token, new).get(slot.worker):
                del self._hosts[slot.worker]
                self._refuse({slot.worker: f"could not take the table: {reason_for(error)}"})
        sealed = pickle.dumps([_sealed(job) for job in jobs])
        return self._client.submit(
            guest.perform_some, self._token, slot.number, sealed, workers=[slot.worker], pure=False
        )

    def _outcomes(self, slot: _Slot, future: Any) -> list[Outcome]:
        from distributed import CancelledError, KilledWorker

        try:
            # A result that is lost with its worker would be waited for without end.
            outcomes: list[Outcome] | None = future.result(timeout=SECONDS_FOR_WORKERS)
        except (CancelledError, KilledWorker, TimeoutError):
            future.cancel()
            return []
        except Exception as error:
            self._check_connection()
            raise RunError(
                f"a task failed on the Dask cluster: {reason_for(error)}. Check that the scheduler "
                f"and the workers run in this Python environment. {_RESUME}"
            ) from None
        if outcomes is None:
            self._hosts.pop(slot.worker, None)
            self._called_at = 0.0
        return outcomes or []

    def _wait_for_workers(self) -> None:
        self._roll_call()
        deadline = monotonic() + SECONDS_FOR_WORKERS
        if not self._hosts and not self._refused:
            _log.warning("Waiting up to %d s for a Dask worker to join.", SECONDS_FOR_WORKERS)
        while not self._hosts:
            if self._refused:
                why = next(iter(self._refused.values()))
                raise RunError(f"every Dask worker was refused. {why}")
            if monotonic() > deadline:
                raise RunError(
                    f"the Dask scheduler at {self._address} has no workers. "
                    f"Start some with: dask worker {self._address}. {_RESUME}"
                )
            sleep(_SECONDS_BETWEEN_ROLL_CALLS)
            self._roll_call()

    def _roll_call(self) -> None:
        """Forgets the workers that are gone, and lets in those that are new and alike."""
        self._check_connection()
        threads: dict[str, int] = self._client.nthreads()
        for name in self._hosts.keys() - threads.keys():
            del self._hosts[name]
            _log.warning("Lost the Dask worker %s. Others take over its fits.", name)
        self._refused = {name: why for name, why in self._refused.items() if name in threads}
        new = sorted(threads.keys() - self._hosts.keys() - self._refused.keys())
        terms = guest.Terms(
            self._token, self._software, self._user_modules, self._time_limit, self._libraries
        )
        refused = {}
        for name, answer in self._ask(new, guest.settle, terms).items():
            if answer == terms.software:
                self._hosts[name] = _Host(threads[name])
            elif not isinstance(answer, OSError):  # One that cannot be reached is asked again.
                refused[name] = _difference(answer, terms.software)
        self._refuse(refused)
        self._called_at = monotonic()

    def _refuse(self, reasons: dict[str, str]) -> None:
        for name, why in reasons.items():
            self._refused[name] = f"{name} {why}."
            if self._hosts:  # Otherwise the run ends, and its error says why.
                _log.warning("Refused a Dask worker, which gets no fits: %s", self._refused[name])

    def _ask(self, workers: list[str], function: Callable[..., Any], *args: Any) -> dict[str, Any]:
        """Each worker's answer, or its exception."""
        if not workers:
            return {}
        return dict(self._client.run(function, *args, workers=workers, on_error="return"))

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise ConnectionError

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except BenchError:
            raise
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise RunError(f"lost the Dask scheduler at {self._address}. {_RESUME}") from None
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


def _table(job: Job) -> str:
    return f"{job.inputs.key}-{job.inputs.may_lack.sum()}"


def _sealed(job: Job) -> tuple[str, bytes] | Outcome:
    try:
        return _table(job), pickle.dumps(job.work)
    except Exception as error:
        return Outcome(Failure(reason_for(error)))


def _difference(theirs: dict[str, str] | BaseException, ours: dict[str, str]) -> str:
    cure = "Start it from the same Python environment as this run"
    if isinstance(theirs, BaseException):
        return f"cannot run this foldbench ({reason_for(theirs)}). {cure}"
    unlike = (name for name in ours if theirs.get(name) != ours[name])
    listed = "; ".join(f"{name} {theirs.get(name, 'absent')}, not {ours[name]}" for name in unlike)
    return f"has {listed}. {cure}"
