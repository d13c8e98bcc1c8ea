"""Runs jobs on a Dask cluster. The code that runs inside each Dask worker is in `worker_state`."""

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from bench.engine.dask import worker_state
from bench.engine.dask.registry import (
    RESUME,
    SECONDS_BETWEEN_POLLS,
    SECONDS_FOR_WORKERS,
    WorkerRegistry,
)
from bench.engine.jobs import CostModel, Failure, Job, JobResult, reason_for
from bench.engine.local.worker import serialize
from bench.engine.schedule import Schedule
from bench.errors import RunError
from bench.memo import RemoteCall, T
from bench.steps.user_modules import UserModules

# A task costs some 30 ms in messages, so it holds about this much work.
_SECONDS_PER_TASK = 1.0
_MAX_JOBS_PER_TASK = 200
_MAX_LOSSES_PER_JOB = 5


class _Slot(NamedTuple):
    """One thread of a Dask worker, which runs one batch of jobs at a time."""

    worker: str
    number: int


class Cluster:
    """Sends batches of jobs to Dask workers, and gives a lost worker's jobs to the others."""

    def __init__(self, registry: WorkerRegistry, max_slots: int | None) -> None:
        self._registry, self._max_slots = registry, max_slots
        self.costs = CostModel()

    def call(self, call: RemoteCall[T]) -> T:
        return call()

    def start(self, user_modules: UserModules) -> int:
        self._registry.user_modules = user_modules
        with self._registry.explaining_errors():
            self._registry.wait_for_workers()
        return len(self._slots())

    def run(self, jobs: Sequence[Job], threads: int = 1) -> Iterator[tuple[Job, JobResult]]:
        schedule, left = Schedule(jobs, self.costs), set(jobs)
        busy: dict[_Slot, tuple[Any, list[Job]]] = {}
        done: SimpleQueue[tuple[_Slot, Any]] = SimpleQueue()
        losses: Counter[Job] = Counter()
        seconds_each = self.costs.of(*jobs) / max(1, len(jobs))

        def assign(slot: _Slot, slots: int) -> None:
            # Tasks shrink towards the end of a phase, so that workers finish together.
            seconds = min(_SECONDS_PER_TASK, max(0.1, seconds_each * len(left) / slots / 2))
            if batch := schedule.take(slot, seconds, _MAX_JOBS_PER_TASK):
                future = self._submit(slot, batch)
                busy[slot] = future, batch
                future.add_done_callback(lambda _: done.put((slot, future)))

        def collect(slot: _Slot, results: list[JobResult]) -> list[tuple[Job, JobResult]]:
            batch = busy.pop(slot)[1]
            if not results:
                losses[batch[0]] += 1
                if losses[batch[0]] >= _MAX_LOSSES_PER_JOB:
                    results = [JobResult(Failure("each Dask worker that tried it was lost"))]
            if rest := batch[len(results) :]:
                schedule.give_back(slot, rest)
            return list(zip(batch, results, strict=False))

        known: set[_Slot] = set()
        finished: list[tuple[Job, JobResult]] = []
        while left:
            with self._registry.explaining_errors():
                self._registry.refresh()
                for slot in [slot for slot in known if slot.worker not in self._registry.workers]:
                    known.remove(slot)
                    schedule.give_back(slot)
                    if slot in busy:
                        busy[slot][0].cancel()
                        finished += collect(slot, [])
                if not self._registry.workers and not finished:
                    self._registry.wait_for_workers()
                slots = self._slots(threads)
                for slot in known.difference(slots, busy):
                    schedule.give_back(slot)
                known.update(slots)
                for slot in slots:
                    if slot not in busy and slot.worker in self._registry.workers:
                        assign(slot, len(slots))
                with suppress(Empty):
                    slot, future = done.get(timeout=SECONDS_BETWEEN_POLLS)
                    if slot in busy and busy[slot][0] is future:
                        finished += collect(slot, self._results(slot, future))
            for job, result in finished:
                left.remove(job)
                self.costs.observe(job, result)
                yield job, result
            finished.clear()

    def close(self) -> None:
        self._registry.close()

    def _slots(self, threads: int = 1) -> list[_Slot]:
        """Return the places where jobs of this many threads can run at the same time."""
        workers = self._registry.workers
        slots = [_Slot(name, k) for name in workers for k in range(workers[name] // threads or 1)]
        return slots[: self._max_slots and (self._max_slots // threads or 1)]

    def _submit(self, slot: _Slot, jobs: list[Job]) -> Any:
        self._registry.send(slot.worker, {job.inputs.variant: job.inputs for job in jobs})
        # As bytes, or Dask would search the jobs for tasks of its own.
        pickled = pickle.dumps([(job.inputs.variant, serialize(job.work)) for job in jobs])
        arguments = self._registry.token, slot.number, pickled
        return self._registry.client.submit(
            worker_state.run_jobs, *arguments, workers=[slot.worker], pure=False
        )

    def _results(self, slot: _Slot, future: Any) -> list[JobResult]:
        """Return a finished task's results. The list is short or empty if jobs were left undone."""
        from distributed import CancelledError, KilledWorker

        try:
            # A result that is lost with its worker would be waited for without end.
            results: list[JobResult] | None = future.result(timeout=SECONDS_FOR_WORKERS)
        except (CancelledError, KilledWorker, TimeoutError):
            future.cancel()
            return []
        except Exception as error:
            self._registry.check_connection()
            raise RunError(
                f"a task failed on the Dask cluster: {reason_for(error)}. Check that the scheduler "
                f"and the workers run in this Python environment. {RESUME}"
            ) from None
        if results is None:
            self._registry.forget(slot.worker)
        return results or []
