"""Sends short jobs to the workers in bundles, since each message takes about two milliseconds."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bench.engine.jobs import Engine, Failure, Job, JobResult, Work, perform
from bench.steps.inputs import Inputs

Finished = list[tuple[Job, JobResult]]  # Jobs whose results arrived together.

_MAX_SECONDS = 0.25  # Of a bundle's estimated work.
_MAX_JOBS = 32
# With this many bundles each, the workers finish together even if the estimates are far too low.
_MIN_BUNDLES_PER_WORKER = 12


@dataclass(frozen=True)
class Bundle:
    """The work of several jobs, each of which keeps its own result or failure."""

    works: tuple[Work, ...]

    def __call__(self, inputs: Inputs) -> list[JobResult]:
        return [perform(work, inputs) for work in self.works]


def run_bundled(engine: Engine, jobs: Sequence[Job], workers: int) -> Iterator[Finished]:
    """Run the jobs, grouped by how many threads they use, and yield them as they finish."""
    for threads in sorted({job.threads for job in jobs}):
        alike = [job for job in jobs if job.threads == threads]
        size = min(_MAX_JOBS, len(alike) // (workers * _MIN_BUNDLES_PER_WORKER))
        yield from _run_alike(engine, alike, threads, size)


def _run_alike(engine: Engine, jobs: list[Job], threads: int, size: int) -> Iterator[Finished]:
    """Run jobs that use the same number of threads, in bundles of at most `size`."""
    bundles = {_as_one_job(each): each for each in _neighbours(jobs, size) if len(each) > 1}
    packed = {job for each in bundles.values() for job in each}
    to_repeat = []
    for job, result in engine.run([*bundles, *(job for job in jobs if job not in packed)], threads):
        if job not in bundles:
            yield [(job, result)]
        elif isinstance(result.results, Failure):
            to_repeat += bundles[job]
        else:
            finished = [*zip(bundles[job], map(pickle.loads, result.results), strict=True)]
            for each in finished:
                engine.costs.observe(*each)
            yield finished
    if to_repeat:  # One by one, so that only the job that crashed or hung fails.
        yield from ([each] for each in engine.run(to_repeat, threads))


def _neighbours(jobs: list[Job], size: int) -> Iterator[list[Job]]:
    """Yield lists of jobs on one table, in the order that lets them share prepared rows."""
    by_table: dict[Inputs, list[Job]] = defaultdict(list)
    for job in jobs:
        if job.may_be_bundled:
            by_table[job.inputs].append(job)
    for of_table in by_table.values():
        bundle: list[Job] = []
        for job in sorted(of_table, key=lambda job: (job.batch, job.order)):
            if len(bundle) >= size or sum(each.seconds for each in (*bundle, job)) > _MAX_SECONDS:
                yield bundle
                bundle = []
            bundle.append(job)
        yield bundle


def _as_one_job(jobs: list[Job]) -> Job:
    work, seconds = Bundle(tuple(job.work for job in jobs)), sum(job.seconds for job in jobs)
    return replace(jobs[0], work=work, seconds=seconds, kind="a bundle")
