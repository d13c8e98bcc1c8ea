"""Hands jobs to workers: the order in which they are done, and the bundling of quick ones."""

import pickle
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from bench.engine.jobs import CostModel, Engine, Failure, Job, JobResult, Work, perform
from bench.steps.inputs import Inputs

Finished = list[tuple[Job, JobResult]]  # Jobs whose results arrived together.

# A worker that steals jobs must prepare their rows again, which is not worth it for less work.
_MIN_SECONDS_STOLEN = 0.2
_JOBS_PER_BUNDLE = 32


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


@dataclass(frozen=True)
class Bundle:
    """Several quick jobs that travel as one, since sending a job takes about a millisecond."""

    works: tuple[Work, ...]

    def __call__(self, inputs: Inputs) -> list[JobResult]:
        return [perform(work, inputs) for work in self.works]


def run_bundled(engine: Engine, jobs: Sequence[Job]) -> Iterator[Finished]:
    """Run the jobs, grouped by how many threads they use, and yield them as they finish."""
    for threads in sorted({job.threads for job in jobs}):
        yield from _run_alike(engine, [job for job in jobs if job.threads == threads], threads)


def _run_alike(engine: Engine, jobs: list[Job], threads: int) -> Iterator[Finished]:
    """Run jobs that use the same number of threads. Quick ones are sent to workers in bundles."""
    quick: dict[tuple[Inputs, str], list[Job]] = defaultdict(list)
    bundles = {}
    for job in jobs:
        if job.is_quick:
            (alike := quick[job.inputs, job.kind]).append(job)
            if len(alike) == _JOBS_PER_BUNDLE:
                work = Bundle(tuple(each.work for each in alike))
                bundle = replace(job, work=work, seconds=sum(each.seconds for each in alike))
                bundles[bundle] = quick.pop((job.inputs, job.kind))
    packed = {job for each in bundles.values() for job in each}
    for job, result in engine.run([*bundles, *(job for job in jobs if job not in packed)], threads):
        if job in bundles and not isinstance(result.results, Failure):
            yield [*zip(bundles[job], map(pickle.loads, result.results), strict=True)]
        else:
            yield [(each, result) for each in bundles.get(job, [job])]
