"""The engine for a Dask cluster. `guest.py` is its other half, inside each Dask worker."""

import pickle
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from bench.engine.dask import worker_state as guest
from bench.engine.dask.registry import (
    RESUME,
    SECONDS_BETWEEN_ROLL_CALLS,
    SECONDS_FOR_WORKERS,
    Roster,
)
from bench.engine.jobs import Failure, Job, JobResult, reason_for
from bench.engine.schedule import CostModel, Schedule
from bench.errors import RunError
from bench.memo import RemoteCall, T
from bench.reads.state import Read
from bench.steps.user_modules import UserModules

# A task costs some 30 ms in messages, so it holds about this much work.
_SECONDS_A_TASK = 1.0
_MOST_JOBS_A_TASK = 200
_MOST_LOSSES_A_JOB = 5
_ELSEWHERE = Read("untracked", "reads files or variables on a Dask worker")


class _Slot(NamedTuple):
    """One thread of a worker."""

    worker: str
    number: int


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
        self._roster = Roster(address, time_limit, libraries, packages)
        self._most_slots = most_slots
        self._pace = CostModel()

    def call(self, errand: RemoteCall[T]) -> T:
        return errand()

    def start(self, user_modules: UserModules) -> int:
        self._roster.user_modules = user_modules
        with self._roster.reporting():
            self._roster.wait_for_workers()
        return len(self._slots())

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, JobResult]]:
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

        def settle_up(slot: _Slot, outcomes: list[JobResult]) -> list[tuple[Job, JobResult]]:
            some = busy.pop(slot)[1]
            if not outcomes:
                losses[some[0]] = losses.get(some[0], 0) + 1
                if losses[some[0]] >= _MOST_LOSSES_A_JOB:
                    outcomes = [JobResult(Failure("each Dask worker that tried it was lost"))]
            if rest := some[len(outcomes) :]:
                schedule.give_back(slot, rest)
            return list(zip(some, outcomes, strict=False))

        known: set[_Slot] = set()
        finished: list[tuple[Job, JobResult]] = []
        while left:
            with self._roster.reporting():
                self._roster.refresh()
                for slot in [slot for slot in known if slot.worker not in self._roster.hosts]:
                    known.remove(slot)
                    schedule.give_back(slot)
                    if slot in busy:
                        busy[slot][0].cancel()
                        finished += settle_up(slot, [])
                if not self._roster.hosts and not finished:
                    self._roster.wait_for_workers()
                slots = self._slots()
                for slot in known.difference(slots, busy):
                    schedule.give_back(slot)
                known.update(slots)
                for slot in slots:
                    if slot not in busy and slot.worker in self._roster.hosts:
                        feed(slot, len(slots))
                with suppress(Empty):
                    slot, future = done.get(timeout=SECONDS_BETWEEN_ROLL_CALLS)
                    if slot in busy and busy[slot][0] is future:
                        finished += settle_up(slot, self._outcomes(slot, future))
            for job, outcome in finished:
                left.remove(job)
                self._pace.observe(job, outcome.seconds)
                yield job, outcome
            finished.clear()

    def close(self) -> None:
        self._roster.close()

    def _slots(self) -> list[_Slot]:
        slots = (
            _Slot(name, k) for name, host in self._roster.hosts.items() for k in range(host.threads)
        )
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
        self._roster.send(slot.worker, {job.inputs.variant: job.inputs for job in jobs})
        sealed = pickle.dumps([_sealed(job) for job in jobs])
        return self._roster.client.submit(
            guest.perform_some,
            self._roster.token,
            slot.number,
            sealed,
            workers=[slot.worker],
            key=guest.task_key(self._roster.token),
        )

    def _outcomes(self, slot: _Slot, future: Any) -> list[JobResult]:
        from distributed import CancelledError, KilledWorker

        try:
            # A result that is lost with its worker would be waited for without end.
            outcomes: list[JobResult] | None = future.result(timeout=SECONDS_FOR_WORKERS)
        except (CancelledError, KilledWorker, TimeoutError):
            future.cancel()
            return []
        except Exception as error:
            self._roster.check_connection()
            raise RunError(
                f"a task failed on the Dask cluster: {reason_for(error)}. Check that the scheduler "
                f"and the workers run in this Python environment. {RESUME}"
            ) from None
        if outcomes is None:
            self._roster.forget(slot.worker)
        return [_for_this_machine(outcome) for outcome in outcomes or []]


def _for_this_machine(outcome: JobResult) -> JobResult:
    """Mark reads of a worker's own files or variables, which a later run cannot check from here."""
    if all(read.kind in ("installed", "library", "missing") for read in outcome.reads):
        return outcome
    return replace(outcome, reads=outcome.reads | {_ELSEWHERE})


def _sealed(job: Job) -> tuple[str, bytes] | JobResult:
    try:
        return job.inputs.variant, pickle.dumps(job.work)
    except Exception as error:
        return JobResult(Failure(reason_for(error)))
