import pickle
from functools import partial
from types import SimpleNamespace

from bench.engine.jobs import Job, perform
from bench.engine.schedule import run_bundled


def divide(by, inputs):
    return [60 / by]


def test_quick_jobs_are_sent_together_and_each_keeps_its_own_result_or_failure():
    jobs = [Job((str(k),), None, partial(divide, k), "", "", "", 0.001, k < 66) for k in range(70)]
    sent = []

    def run(given, threads):
        sent.extend(given)
        return ((job, perform(job.work, None)) for job in given)

    results = dict(pair for each in run_bundled(SimpleNamespace(run=run), jobs) for pair in each)
    assert len(sent) == 2 + 2 + 4  # Two bundles, the quick jobs left over, and the others.
    assert "ZeroDivisionError" in results[jobs[0]].results.reason
    assert [pickle.loads(results[job].results[0]) for job in jobs[1:]] == [
        60 / k for k in range(1, 70)
    ]
