"""Which job a worker does next."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence

from bench.engine.jobs import CostModel, Job

# Stealing jobs from another worker prepares their rows again, which less work does not repay.
_LEAST_SECONDS_STOLEN = 0.2


class Schedule:
    """A queue of batches, longest first, with work stealing."""

    def __init__(self, jobs: Iterable[Job], costs: CostModel) -> None:
        batches: dict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            batches[job.batch].append(job)
        self._waiting = deque(
            deque(sorted(batch, key=lambda job: (job.order, -job.seconds)))
            for batch in sorted(batches.values(), key=lambda b: -sum(job.seconds for job in b))
        )
        self._assigned: dict[Hashable, deque[Job]] = defaultdict(deque)
        self._costs = costs

    def take(
        self, worker: Hashable, seconds: float, most: int, queued: Sequence[Job] = ()
    ) -> list[Job]:
        """Return the jobs that fill a worker's queue up to `seconds` of work, or `most` jobs."""
        jobs: list[Job] = []
        seconds -= self._costs.of(*queued)
        while seconds > 0 and len(queued) + len(jobs) < most:
            if not self._assigned[worker] and self._waiting:
                self._assigned[worker] = self._waiting.popleft()
            if not (self._assigned[worker] or queued or jobs):
                self._assigned[worker] = self._steal()
            if not self._assigned[worker]:
                break
            jobs.append(self._assigned[worker].popleft())
            seconds -= self._costs.of(jobs[-1])
        return jobs

    def give_back(self, worker: Hashable, jobs: Iterable[Job] = ()) -> None:
        """Hand these jobs of a lost worker to the others, with those that it had not begun."""
        if rest := deque([*jobs, *self._assigned.pop(worker, ())]):
            self._waiting.appendleft(rest)

    def _steal(self) -> deque[Job]:
        """Remove and return the later half of the longest queue."""
        queue = max(self._assigned.values(), key=lambda jobs: self._costs.of(*jobs))
        stolen: deque[Job] = deque()
        if (load := self._costs.of(*queue)) >= _LEAST_SECONDS_STOLEN:
            seconds = load / 2
            while queue and seconds > 0:
                stolen.appendleft(queue.pop())
                seconds -= self._costs.of(stolen[0])
        return stolen
