"""The engine for one machine."""

import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import mkdtemp

from bench.engine.jobs import Failure, Job, JobResult
from bench.engine.local.processes import preload
from bench.engine.local.worker import LONGEST_WAIT, Lane, share
from bench.engine.schedule import CostModel, Schedule
from bench.errors import RunError
from bench.memo import RemoteCall, T
from bench.steps.user_modules import UserModules

# A short job has the next one queued behind it, so that its worker never waits for the parent.
_SECONDS_QUEUED = 0.05
_MOST_JOBS_QUEUED = 8
_FOR_ERRANDS = -1  # The number of the lane that runs no job.
_MOST_LOST_IN_A_ROW = 20
_SHORTEST_SLEEP = 1.5  # Seconds. A busy machine can keep the parent waiting for less.


class LocalPool:
    def __init__(
        self, workers: int | None, time_limit: float, folder: Path, libraries: Sequence[str]
    ) -> None:
        """`folder` is private, and holds large tables while the run lasts."""
        self._workers, self._time_limit = workers, time_limit
        self._folder, self._libraries = folder, libraries
        self._user_modules = UserModules()
        self._lanes: dict[int, Lane] = {}
        self._pace = CostModel()
        self._cleanup = ExitStack()

    def call(self, errand: RemoteCall[T]) -> T:
        if _FOR_ERRANDS not in self._lanes:
            preload(self._libraries)
            self._lanes[_FOR_ERRANDS] = Lane(UserModules(), self._time_limit)
        return self._lanes[_FOR_ERRANDS].call(errand)

    def start(self, user_modules: UserModules) -> int:
        preload(self._libraries)
        self._user_modules = user_modules
        if self._workers is None:
            from joblib import cpu_count

            self._workers = int(cpu_count())
        return self._workers

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, JobResult]]:
        schedule = Schedule(jobs, self._pace)
        queued: list[list[Job]] = [[] for _ in range(min(self._workers or 1, len(jobs)))]
        done: SimpleQueue[tuple[int, Lane, Job, Future[JobResult]]] = SimpleQueue()

        def submit(number: int, job: Job) -> None:
            if number not in self._lanes:
                self._lanes[number] = Lane(self._user_modules, self._time_limit)
            lane = self._lanes[number]
            queued[number].append(job)
            future = lane.submit(job.work, share(job.inputs, self._scratch))
            future.add_done_callback(lambda _: done.put((number, lane, job, future)))

        def feed() -> None:
            for number, queue in enumerate(queued):
                while self._has_room(queue) and (job := schedule.next_for(number, not queue)):
                    submit(number, job)

        lost, looked_at = 0, time.time()
        slept: set[Job] = set()  # The time limit counts on while a laptop is closed.
        feed()
        while any(queued):
            ended = None
            with suppress(Empty):
                ended = done.get(timeout=LONGEST_WAIT)
            before, looked_at = looked_at, time.time()
            if looked_at - before > max(_SHORTEST_SLEEP, self._time_limit / 10):
                slept.update(*queued)
            if ended is None:
                continue
            number, lane, job, future = ended
            queued[number].remove(job)
            outcome = lane.outcome(future)
            if outcome and job in slept and isinstance(outcome.results, Failure):
                slept.remove(job)
                submit(number, job)
                continue
            if outcome is None:
                if (lost := lost + 1) > _MOST_LOST_IN_A_ROW:
                    raise RunError("worker processes keep dying. Check memory, or lower --jobs.")
                if self._lanes.get(number) is lane:
                    self._lanes.pop(number).stop()
                    self._cleanup.callback(lane.join)
                schedule.give_back(number, [job])
                feed()
                continue
            lost = 0
            self._pace.observe(job, outcome.seconds)
            feed()
            yield job, outcome

    def _has_room(self, queue: list[Job]) -> bool:
        return len(queue) < _MOST_JOBS_QUEUED and sum(map(self._pace.of, queue)) < _SECONDS_QUEUED

    @cached_property
    def _scratch(self) -> Path:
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
        lanes, self._lanes = list(self._lanes.values()), {}
        with self._cleanup:
            for lane in lanes:
                lane.stop()
            for lane in lanes:
                lane.join()
