"""Which job a worker does next, and how long the rest will take."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable

from bench.engine.jobs import Job

# Taking jobs from another worker prepares their rows again, which less work does not repay.
_LEAST_SECONDS_TAKEN = 0.2


class CostModel:
    """Corrects the jobs' estimates by how long those of their kind really took."""

    def __init__(self) -> None:
        self._estimated: dict[str, float] = defaultdict(float)
        self._measured: dict[str, float] = defaultdict(float)

    def observe(self, job: Job, seconds: float) -> None:
        self._estimated[job.kind] += job.seconds
        self._measured[job.kind] += seconds

    def seconds(self, kind: str, estimate: float) -> float:
        known = self._estimated.get(kind)
        return estimate * self._measured[kind] / known if known else estimate

    def of(self, job: Job) -> float:
        return self.seconds(job.kind, job.seconds)


def batches(jobs: Iterable[Job]) -> list[list[Job]]:
    """Longest first, and likewise the jobs that share their prepared rows."""
    grouped: dict[str, list[Job]] = defaultdict(list)
    totals: dict[str, float] = defaultdict(float)
    for job in jobs:
        grouped[job.batch].append(job)
        totals[job.batch] += job.seconds
    return [
        sorted(grouped[batch], key=lambda job: (job.order, -job.seconds))
        for batch in sorted(grouped, key=lambda batch: -totals[batch])
    ]


class Schedule:
    def __init__(self, jobs: Iterable[Job], pace: CostModel) -> None:
        self._waiting = deque(map(deque, batches(jobs)))
        self._taken: dict[Hashable, deque[Job]] = {}
        self._pace = pace

    def next_for(self, worker: Hashable, idle: bool) -> Job | None:
        if not self._taken.get(worker):
            if self._waiting:
                self._taken[worker] = self._waiting.popleft()
            elif idle:
                self._taken[worker] = self._from_busiest()
        return self._taken[worker].popleft() if self._taken.get(worker) else None

    def give_back(self, worker: Hashable, jobs: Iterable[Job] = ()) -> None:
        """The worker is gone: others get these jobs, and those that it had not begun."""
        if rest := deque([*jobs, *self._taken.pop(worker, ())]):
            self._waiting.appendleft(rest)

    def _from_busiest(self) -> deque[Job]:
        loads = [(sum(map(self._pace.of, queue)), queue) for queue in self._taken.values()]
        load, queue = max(loads, key=lambda pair: pair[0], default=(0.0, deque()))
        taken: deque[Job] = deque()
        if load >= _LEAST_SECONDS_TAKEN:
            share = load / 2
            while queue and share > 0:
                taken.appendleft(queue.pop())
                share -= self._pace.of(taken[0])
        return taken
