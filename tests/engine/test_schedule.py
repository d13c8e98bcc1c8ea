import random

import pytest

from bench.engine.jobs import CostModel, Failure, Job, JobResult
from bench.engine.schedule import Schedule


def job(batch="a", seconds=1.0, kind="forest"):
    return Job((), None, None, batch, "", kind, seconds)


def test_estimates_follow_the_finished_jobs_of_their_kind_and_ignore_failures():
    costs = CostModel()
    costs.observe(job(seconds=2), JobResult([], seconds=6))
    costs.observe(job(seconds=2), JobResult(Failure("timed out"), seconds=600))
    assert costs.of(job(), job(kind="knn")) == 3 + 1


def test_only_an_idle_worker_steals_and_it_takes_the_later_half():
    jobs = [job() for _ in range(5)]
    schedule = Schedule(jobs, CostModel())
    assert schedule.take("first", 1, 10) == jobs[:1]
    assert schedule.take("second", 10, 10, queued=[job()]) == []
    assert schedule.take("second", 10, 10) == jobs[3:]


@pytest.mark.parametrize("seed", range(10))
def test_each_job_is_done_once_even_when_workers_are_lost(seed):
    draw = random.Random(seed)
    jobs = [job(draw.choice("abcde"), draw.random()) for _ in range(60)]
    schedule, done = Schedule(jobs, CostModel()), []
    for _ in range(1000):
        taken = schedule.take(worker := draw.randrange(4), 1.5, 3)
        assert len(taken) <= 3
        if draw.random() < 0.2:
            schedule.give_back(worker, taken)
        else:
            done += taken
    assert sorted(map(id, done)) == sorted(map(id, jobs))
