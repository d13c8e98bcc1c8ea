"""Send many quick jobs as one, since sending a job takes about a millisecond."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bench.engine.jobs import Engine, Failure, Job, JobResult, Work, perform
from bench.steps.inputs import Inputs

_JOBS_A_BUNDLE = 32


@dataclass(frozen=True)
class Bundle:
    works: tuple[Work, ...]

    def __call__(self, inputs: Inputs) -> list[JobResult]:
        return [perform(work, inputs) for work in self.works]


def run_bundled(engine: Engine, jobs: Sequence[Job]) -> Iterator[tuple[Job, JobResult]]:
    """Run the jobs, and yield each with its own result."""
    quick: dict[tuple[Inputs, str], list[Job]] = defaultdict(list)
    bundles = {}
    for job in jobs:
        if job.is_quick:
            (alike := quick[job.inputs, job.kind]).append(job)
            if len(alike) == _JOBS_A_BUNDLE:
                work = Bundle(tuple(each.work for each in alike))
                bundle = replace(job, work=work, seconds=sum(each.seconds for each in alike))
                bundles[bundle] = quick.pop((job.inputs, job.kind))
    packed = {job for each in bundles.values() for job in each}
    for job, result in engine.run([*bundles, *(job for job in jobs if job not in packed)]):
        if job in bundles and not isinstance(result.results, Failure):
            yield from zip(bundles[job], map(pickle.loads, result.results), strict=True)
        else:
            yield from ((each, result) for each in bundles.get(job, [job]))
