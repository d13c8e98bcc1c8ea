import pickle
from functools import partial

import pytest

from bench.engine.bundles import Bundle, run_bundled
from bench.engine.jobs import CostModel, Failure, Job, JobResult, perform


def divide(by, inputs):
    return [60 / by]


def dividing(count, seconds=0.001, bundled=True):
    return [Job((k,), None, partial(divide, k), "", "", "", seconds, bundled) for k in range(count)]


class Engine:
    """Runs jobs in this process, and reports a crash of any that holds the work `crashing`."""

    def __init__(self, crashing=None):
        self.costs, self.sent, self.crashing = CostModel(), [], crashing

    def run(self, jobs, threads):
        for job in jobs:
            self.sent.append(works := job.work.works if type(job.work) is Bundle else [job.work])
            crashes = self.crashing in works
            yield job, JobResult(Failure("crashed")) if crashes else perform(job.work, None)

    def results(self, jobs, workers=1):
        found = [pair for each in run_bundled(self, jobs, workers) for pair in each]
        assert sorted(job.keys for job, _ in found) == [job.keys for job in jobs]
        return [dict(found)[job].results for job in jobs]


def test_each_job_of_a_bundle_keeps_its_own_result_or_failure():
    engine = Engine()
    failed, *others = engine.results(dividing(400))
    assert len(engine.sent) == 13 and "ZeroDivisionError" in failed.reason
    assert [pickle.loads(each[0]) for each in others] == [60 / k for k in range(1, 400)]


def test_a_crash_fails_only_the_job_of_a_bundle_that_caused_it():
    jobs = dividing(400)[1:]
    results = Engine(crashing=jobs[40].work).results(jobs)
    assert [k for k, each in enumerate(results) if isinstance(each, Failure)] == [40]


@pytest.mark.parametrize(
    ("jobs", "workers", "largest"),
    [
        (dividing(400), 8, 4),
        (dividing(400), 64, 1),
        (dividing(400, seconds=0.1), 1, 2),
        (dividing(400, seconds=5), 1, 1),
        (dividing(400, bundled=False), 1, 1),
    ],
)
def test_bundles_stay_short_and_leave_no_worker_without_work(jobs, workers, largest):
    engine = Engine()
    engine.results(jobs, workers)
    assert max(map(len, engine.sent)) == largest
