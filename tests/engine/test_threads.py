import shutil
from types import SimpleNamespace

import pytest

from bench.engine.dask.cluster import Cluster

# It predicts its number of threads, and notes the process that fits it.
SPY = """
import os
import numpy as np
from threadpoolctl import threadpool_info

class Spy:
    def __init__(self, log):
        self.log = log

    def fit(self, rows, y):
        os.makedirs(f"{self.log}/{os.getpid()}", exist_ok=True)
        self.threads = max(each["num_threads"] for each in threadpool_info())
        return self

    def predict_proba(self, rows):
        return np.tile([1 - self.threads / 10, self.threads / 10], (len(rows), 1))
"""


def test_a_heavy_model_gets_its_threads_in_few_workers_whatever_the_jobs(study):
    (study.folder / "spy.py").write_text(SPY)
    for jobs in (1, 3):
        heavy, light = (study.folder / f"{name}{jobs}" for name in ("heavy", "light"))
        models = {
            "heavy": {"use": "spy:Spy", "params": {"log": str(heavy)}, "threads": 2},
            "light": {"use": "spy:Spy", "params": {"log": str(light)}},
        }
        # With inner fits, a worker goes back to the light model after the heavy one.
        matrix = {"model": [*models], "threshold": ["default", "youden"]}
        study.run(jobs=jobs, models=models, matrix=matrix)
        assert (set(study.risks("heavy")), set(study.risks("light"))) == ({0.2}, {0.1})
        assert len([*heavy.iterdir()]) == 1
        shutil.rmtree(study.warehouse.parent)


def test_a_booster_is_given_the_threads_and_they_are_part_of_its_key(study):
    models = {"one": {"use": "lightgbm"}, "four": {"use": "lightgbm", "threads": 4}}
    [board] = study.plan(models=models, matrix={"model": [*models]}).boards
    one, four = (config.members[0].candidates[0].model for config in board.configs[1:])
    assert (one.build(0).n_jobs, four.build(0).n_jobs) == (1, 4)
    assert one.family != four.family


@pytest.mark.parametrize(("jobs", "expected"), [(None, "aab"), (4, "a"), (1, "a")])
def test_a_dask_worker_takes_as_many_heavy_fits_as_it_has_threads_for(jobs, expected):
    cluster = Cluster(SimpleNamespace(workers={"a": 8, "b": 2}), jobs)
    assert "".join(slot.worker for slot in cluster._slots(threads=4)) == expected
