"""Hands jobs to workers, in the order that lets them finish together."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence

from bench.engine.jobs import CostModel, Job

# A worker that steals jobs must prepare their rows again, which is not worth it for less work.
_MIN_SECONDS_STOLEN = 0.2


class Schedule:
    """Assigns batches of jobs to workers, longest first.

    A worker with nothing left to do steals half of another's queue.
    """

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
        self, worker: Hashable, seconds: float, max_jobs: int, queued: Sequence[Job] = ()
    ) -> list[Job]:
        """Return a worker's next jobs.

        Together with those that it has `queued`, they hold about `seconds` of work, and at most
        `max_jobs` jobs.
        """
        jobs: list[Job] = []
        seconds -= self._costs.of(*queued)
        while seconds > 0 and len(queued) + len(jobs) < max_jobs:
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
        """Offer a lost worker's `jobs` to the others, and also the rest of its batch."""
        if rest := deque([*jobs, *self._assigned.pop(worker, ())]):
            self._waiting.appendleft(rest)

    def _steal(self) -> deque[Job]:
        """Remove and return the later half of the longest queue."""
        queue = max(self._assigned.values(), key=lambda jobs: self._costs.of(*jobs))
        stolen: deque[Job] = deque()
        if (load := self._costs.of(*queue)) >= _MIN_SECONDS_STOLEN:
            seconds = load / 2
            while queue and seconds > 0:
                stolen.appendleft(queue.pop())
                seconds -= self._costs.of(stolen[0])
        return stolen
