"""The engine that runs jobs in worker processes on this machine."""

import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import mkdtemp

from bench.engine.jobs import CostModel, Failure, Job, JobResult
from bench.engine.local.processes import preload
from bench.engine.local.worker import POLL_SECONDS, Worker, Workers, serialize, share
from bench.engine.schedule import Schedule
from bench.errors import RunError
from bench.memo import RemoteCall, T
from bench.steps.user_modules import UserModules

# A short job has the next one queued behind it, so that its worker never waits for the parent.
_SECONDS_QUEUED = 0.05
_MAX_JOBS_QUEUED = 8
_CALL_WORKER = -1  # The number of the worker that runs remote calls, and no job.
_MAX_CONSECUTIVE_LOSSES = 20
# A longer pause means that the machine was suspended. A shorter one may only mean that it is busy.
_MIN_SUSPEND_SECONDS = 1.5


class LocalPool:
    """A pool of worker processes. Large tables are shared through files in the private `folder`."""

    def __init__(
        self, size: int | None, time_limit: float, folder: Path, libraries: Sequence[str]
    ) -> None:
        self._size, self._time_limit = size, time_limit
        self._folder, self._libraries = folder, libraries
        self._workers = Workers(time_limit)
        self._cleanup = ExitStack()
        self.costs = CostModel()

    def call(self, call: RemoteCall[T]) -> T:
        preload(self._libraries)
        return self._workers.get(_CALL_WORKER, UserModules()).call(call)

    def start(self, user_modules: UserModules) -> int:
        preload(self._libraries)
        self._user_modules = user_modules
        if self._size is None:
            from joblib import cpu_count

            self._size = int(cpu_count())
        return self._size

    def run(self, jobs: Sequence[Job], threads: int = 1) -> Iterator[tuple[Job, JobResult]]:
        schedule = Schedule(jobs, self.costs)
        workers = max(1, (self._size or 1) // threads)
        queued: list[list[Job]] = [[] for _ in range(min(workers, len(jobs)))]
        done: SimpleQueue[tuple[int, Worker, Job, Future[JobResult]]] = SimpleQueue()

        def submit(number: int, job: Job) -> None:
            worker = self._workers.get(number, self._user_modules)
            queued[number].append(job)
            future = worker.submit(serialize(job.work), share(job.inputs, self._scratch))
            future.add_done_callback(lambda _: done.put((number, worker, job, future)))

        def fill_queues() -> None:
            for number, queue in enumerate(queued):
                for job in schedule.take(number, _SECONDS_QUEUED, _MAX_JOBS_QUEUED, queue):
                    submit(number, job)

        lost, checked_at = 0, time.time()
        # The time limit keeps counting while a laptop is closed, so these jobs get a second try.
        slept: set[Job] = set()
        fill_queues()
        while any(queued):
            ended = None
            with suppress(Empty):
                ended = done.get(timeout=POLL_SECONDS)
            before, checked_at = checked_at, time.time()
            if checked_at - before > max(_MIN_SUSPEND_SECONDS, self._time_limit / 10):
                slept.update(*queued)
            if ended is None:
                continue
            number, worker, job, future = ended
            queued[number].remove(job)
            result = worker.result(future)
            if result and job in slept and isinstance(result.results, Failure):
                slept.remove(job)
                submit(number, job)
                continue
            if result is None:
                if (lost := lost + 1) > _MAX_CONSECUTIVE_LOSSES:
                    raise RunError("worker processes keep dying. Check memory, or lower --jobs.")
                schedule.give_back(number, [job])
                fill_queues()
                continue
            lost = 0
            self.costs.observe(job, result)
            fill_queues()
            yield job, result

    @cached_property
    def _scratch(self) -> Path:
        """Return this run's folder for large tables, and delete those left by killed runs."""
        from filelock import FileLock, Timeout

        with FileLock(self._folder / "store.lock", mode=0o600):
            for left in self._folder.glob("tables-*"):
                # A folder whose lock is free belongs to a run that was killed.
                with suppress(Timeout, OSError), FileLock(left / "lock", timeout=0, mode=0o600):
                    shutil.rmtree(left, ignore_errors=True)
            scratch = Path(mkdtemp(prefix="tables-", dir=self._folder))
            self._cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
            self._cleanup.enter_context(FileLock(scratch / "lock", mode=0o600))
        return scratch

    def close(self) -> None:
        with self._cleanup:
            self._workers.close()
