"""A real `dask scheduler` and real `dask worker` processes, all on 127.0.0.1."""

import json
import os
import pickle
import shutil
import signal
import socket
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import bench
from bench.engine.dask import registry
from bench.engine.dask.cluster import Cluster
from bench.engine.dask.registry import WorkerRegistry
from bench.engine.jobs import Job
from bench.errors import BenchError, RunError
from bench.outcomes import Classes
from bench.steps.code import Source
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules
from tests.engine.platforms import ENDINGS, KILLED
from tests.study import followed, frame

pytest.importorskip("distributed")

PACKAGE = Path(bench.__file__).parent
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Every process started here runs this first. It stops, and notes, any use of another address.
ONLY_LOCAL = """
import os, sys
def check(event, args):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        if args[1][0] not in ("127.0.0.1", "::1") or args[1][1] == 8787:
            with open(os.path.join(os.path.dirname(__file__), "strays"), "a") as file:
                print(event, args[1], sys.argv, file=file)
            raise PermissionError(f"{args[1]} is not allowed in tests")
sys.addaudithook(check)
"""
# Its path exists nowhere, so workers can know it only from the text that they are sent.
PROBE = Source(
    "/nowhere/probe.py",
    b"""
import os, pathlib, signal, time
def work(action, argument, inputs):
    if action == "crash":
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    if action == "hang":
        pathlib.Path(argument).write_text(str(os.getpid()))
    time.sleep(600 if action == "hang" else argument)
    return [(os.environ["WORKER"], inputs.values.sum())]
""",
)
MODULES = UserModules({"probe": PROBE})
LARGE = Inputs.of(np.ones((20_000, 2)), Classes(np.zeros(20_000, dtype=np.int64), ("a", "b")), 0)


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        (folder / "sitecustomize.py").write_text(ONLY_LOCAL)
        file = folder / "scheduler.json"
        self.scheduler = self.start(
            "dask", "scheduler", *LOCAL, "--port", 0, "--scheduler-file", file
        )
        self.address = until(lambda: file.exists() and json.loads(file.read_text() or "{}"))[
            "address"
        ]

    def start(self, *words, first_on_path=(), **variables):
        path = os.pathsep.join(map(str, [*first_on_path, self.folder, PACKAGE.parent]))
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            process = psutil.Popen(
                [sys.executable, "-m", *map(str, words)],
                cwd=self.folder,
                env={**os.environ, "PYTHONPATH": path, **variables},
                stdout=log,
                stderr=log,
            )
        process.log = Path(log.name)
        self.processes.append(process)
        return process

    def worker(self, name, *options, first_on_path=()):
        options = (*LOCAL, "--nthreads", 1, "--local-directory", self.folder / name, *options)
        return self.start(
            "dask", "worker", self.address, *options, first_on_path=first_on_path, WORKER=name
        )

    def wait_for(self, workers):
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            until(lambda: len(client.nthreads()) == workers)

    def tables(self):
        return list(self.folder.glob("**/foldbench-*/*"))


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def started(folder):
    dask = Dask(folder)
    try:
        yield dask
    finally:
        for process in dask.processes:
            kill(process)
    assert not (folder / "strays").exists(), (folder / "strays").read_text()


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    with started(tmp_path_factory.mktemp("dask")) as dask:
        dask.workers = {name: dask.worker(name) for name in "ab"}
        yield dask


@pytest.fixture
def dask(two_workers):
    two_workers.wait_for(2)
    return two_workers


@contextmanager
def connected(dask, time_limit=60):
    workers = WorkerRegistry(dask.address, time_limit, [], [])
    with MODULES.installed(), closing(Cluster(workers, None)) as cluster:
        cluster.start(MODULES)
        yield cluster


def job(name, action="sleep", argument=0.02):
    from functools import partial

    import probe

    work = partial(probe.work, action, argument)
    return Job((str(name),), LARGE, work, str(name), "", action, seconds=0.02)


def value(result):
    return pickle.loads(result.results[0])


def test_a_cluster_gives_the_same_risks_of_a_time_to_event(dask, study, tmp_path):
    values, days, status = followed(3500, competing=True)  # Large enough to be mapped.
    suite = study.write(
        frame(values, status, days=days, w=1 + days % 3),
        dataset={"follow_up": "days", "horizon": 6, "positive": 1, "weight": "w"},
        matrix={"model": ["cox", "random_forest"]},
        models={"random_forest": {"params": {"n_estimators": 3}}},
        validation={"folds": 2},
    )
    command = dask.start(
        "bench", "run", suite, "--warehouse", study.warehouse, "--scheduler", dask.address
    )
    here = bench.run(suite, warehouse=tmp_path / "here.duckdb", jobs=1, progress=False)
    assert command.wait() == 0, command.log.read_text()
    both = (
        run.predictions.sort("config", "row_id")
        for run in (here, bench.open(study.warehouse).run())
    )
    first, second = (each["probability"].to_list() for each in both)
    assert first == second and len(first) == 3 * 3500


def test_a_cluster_gives_the_keys_and_results_of_one_machine(dask, study, tmp_path):
    suite = study.write(
        matrix={"resampler": ["none", "smote"], "model": ["forest", "stack", "firth", "score"]},
        models={
            "forest": {"use": "random_forest", "tune": {"n_estimators": [2, 4]}},
            "firth": {"formula": "rcs(x0, 3) + x4"},
            "score": {"column": "x1", "scale": "points"},
        },
        ensembles={"stack": {"kind": "stacking", "members": ["forest", "logistic"]}},
        validation={"folds": 3},
    )
    command = dask.start(
        "bench", "run", suite, "--warehouse", study.warehouse, "--scheduler", dask.address
    )
    here = bench.run(suite, warehouse=tmp_path / "here.duckdb", jobs=1, progress=False)
    assert command.wait() == 0, command.log.read_text()
    there = bench.open(study.warehouse).run()
    assert there.fits_computed == here.fits_computed
    order = ["config", "row_id"]
    assert there.predictions.sort(order).equals(here.predictions.sort(order))
    assert bench.run(suite, warehouse=study.warehouse, progress=False).fits_computed == 0
    exported = there.export(config="stack", suite=suite, scheduler=dask.address, progress=False)
    rows = study.folder / "table.csv"
    expected = here.export(config="stack", progress=False).predict_proba(rows)
    assert np.array_equal(exported.predict_proba(rows), expected)


def test_a_users_fits_are_reused_until_a_check_on_a_worker_finds_a_change(dask, study):
    (risk := study.folder / "risk.csv").write_text("risk\n0.25")
    for name, text in {"plain": "0.5", "reader": f"polars.read_csv({str(risk)!r}).item()"}.items():
        (study.folder / f"{name}.py").write_text(
            "import polars\n"
            "class Model:\n"
            f"    def fit(self, X, y): self.risk = {text}\n"
            "    def predict_proba(self, X): return [[1 - self.risk, self.risk]] * len(X)\n"
        )
    suite = study.write(matrix={}, models={"plain": "plain:Model", "reader": "reader:Model"})
    options = {"warehouse": study.warehouse, "scheduler": dask.address, "progress": False}
    bench.run(suite, **options)
    assert bench.run(suite, **options).fits_computed == 0
    risk.write_text("risk\n0.75")
    assert bench.run(suite, **options).fits_computed == 5
    assert set(study.risks("reader")) == {0.75}


def test_each_worker_gets_a_table_once_and_keeps_nothing(dask, monkeypatch):
    sent, pickle_inputs = [], Inputs.__reduce_ex__
    counting = lambda self, protocol: sent.append(self.key) or pickle_inputs(self, protocol)  # noqa: E731
    monkeypatch.setattr(Inputs, "__reduce_ex__", counting)
    with connected(dask) as cluster:
        for _ in range(2):
            cluster.start(MODULES)
            results = [value(result) for _, result in cluster.run([job(k) for k in range(20)])]
            assert len(results) == 20 and set(results) == {("a", 40_000), ("b", 40_000)}
        assert len(sent) == len(dask.tables()) == 2
    until(lambda: not dask.tables())


def test_a_hang_a_crash_or_unpicklable_work_fails_only_its_job(dask, tmp_path):
    from dataclasses import replace

    with connected(dask, time_limit=1.5) as cluster:
        jobs = [job("hang", "hang", tmp_path / "pid"), job("crash", "crash"), job("fine")]
        jobs.append(replace(job("local"), work=lambda inputs: []))
        results = {job.keys[0]: result for job, result in cluster.run(jobs)}
    assert "timed out after 1.5 s" in results["hang"].results.reason
    assert f"crashed: {KILLED}" in results["crash"].results.reason
    assert "local object" in results["local"].results.reason
    assert value(results["fine"])[1] == 40_000
    assert is_gone(int((tmp_path / "pid").read_text()))


def test_a_lost_worker_costs_only_its_current_task(dask, caplog):
    with connected(dask) as cluster:
        finished = []
        for done, result in cluster.run([job(k, argument=0.04) for k in range(80)]):
            finished.append(done.keys[0])
            assert value(result)[1] == 40_000
            if len(finished) == 1:
                # The worker proper, which its nanny then replaces.
                children = dask.workers["a"].children()
                next(c for c in children if "--multiprocessing-fork" in c.cmdline()).kill()
    assert sorted(finished) == sorted(map(str, range(80)))
    assert "Lost the Dask worker" in caplog.text


def test_a_worker_that_joins_later_with_another_version_gets_no_work(dask, tmp_path, caplog):
    (info := tmp_path / "lightgbm-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lightgbm\nVersion: 1.0\n")
    with connected(dask) as cluster:
        odd, used = dask.worker("odd", "--no-nanny", first_on_path=[tmp_path]), set()
        try:
            dask.wait_for(3)
            used = {value(result)[0] for _, result in cluster.run([job(k) for k in range(30)])}
        finally:
            kill(odd)
    assert used <= {"a", "b"}
    assert "Refused a Dask worker" in caplog.text and "has lightgbm 1.0, not" in caplog.text


def test_the_package_of_a_users_step_must_match_too(dask, study, monkeypatch):
    site = study.folder / "site-packages"
    (info := site / "extra-2.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: extra\nVersion: 2.0\n")
    (info / "top_level.txt").write_text("extra\n")
    (site / "extra.py").write_text("from sklearn.naive_bayes import GaussianNB as Model\n")
    monkeypatch.syspath_prepend(site)
    suite = study.write(matrix={"model": ["extra:Model"]})
    with pytest.raises(RunError, match=r"has extra absent, not 2\.0"):
        bench.run(suite, warehouse=study.warehouse, scheduler=dask.address)


def write_hanging(study):
    """Its model hangs until the file `go` exists, and comes after one that is quick."""
    (study.folder / "slow.py").write_text(
        "import os, pathlib, time\n"
        "class Slow:\n"
        "    def fit(self, X, y):\n"
        f"        folder = pathlib.Path({str(study.folder)!r})\n"
        "        while not (folder / 'go').exists():\n"
        "            (folder / f'{os.getpid()}.pid').touch()\n"
        "            time.sleep(0.05)\n"
        "    def predict_proba(self, X): return [[0.5, 0.5]] * len(X)\n"
    )
    tuned = {"use": "naive_bayes", "tune": {"var_smoothing": [0.1, 0.2]}}
    models = {"tuned": tuned, "slow": {"use": "slow:Slow"}}
    return study.write(models=models, matrix={"model": list(models)}, validation={"folds": 3})


def hanging(study):
    return [int(file.stem) for file in study.folder.glob("*.pid")]


@pytest.mark.parametrize("ending", ENDINGS)
def test_workers_are_freed_when_a_run_is_stopped(dask, study, ending):
    words = ("--warehouse", study.warehouse, "--scheduler", dask.address)
    command = dask.start("bench", "run", write_hanging(study), *words)
    until(lambda: hanging(study) or command.poll() is not None)
    if ending == "ctrl-c":
        command.send_signal(signal.SIGINT)
        assert command.wait() == 130, command.log.read_text()
    else:
        command.kill()
        assert command.wait() != 0
    until(lambda: all(map(is_gone, hanging(study))), seconds=30)
    assert "Traceback" not in command.log.read_text()


def test_no_workers_other_code_and_a_lost_scheduler_are_explained(study, tmp_path_factory):
    with started(tmp_path_factory.mktemp("frail")) as dask:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(RunError, match="has no workers"):
            patch.setattr(registry, "SECONDS_FOR_WORKERS", 0.1)
            connected(dask).__enter__()

        copy = dask.folder / "copy" / "bench"
        shutil.copytree(PACKAGE, copy)
        with (copy / "decide" / "predictor.py").open("a") as file:
            file.write("EDITED = True\n")
        dask.worker("edited", "--no-nanny", first_on_path=[copy.parent])
        with pytest.raises(RunError, match=r"every Dask worker was refused.*foldbench code"):
            connected(dask).__enter__()

        dask.worker("good", "--no-nanny")
        dask.wait_for(2)
        suite = write_hanging(study)
        words = ("--warehouse", study.warehouse, "--scheduler", dask.address)
        command = dask.start("bench", "run", suite, *words)
        until(lambda: hanging(study) or command.poll() is not None)
        kill(dask.scheduler)
        assert command.wait() == 1
        assert "error: lost the Dask scheduler" in command.log.read_text()
        assert "Traceback" not in command.log.read_text()
    (study.folder / "go").touch()
    resumed = bench.run(suite, warehouse=study.warehouse, jobs=1, progress=False)
    assert resumed.fits_reused >= 6 and len(resumed.leaderboard) == 3


def test_an_unreachable_scheduler_is_named_before_anything_is_written(study, monkeypatch):
    monkeypatch.setattr(registry, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(RunError, match=f"cannot reach a Dask scheduler at {address}"):
            bench.run(study.write(), warehouse=study.warehouse, scheduler=address)
    assert not study.warehouse.parent.exists()


@pytest.mark.parametrize("address", ["", "127.0.0.1", "http://127.0.0.1:1/status", "127.0.0.1:1"])
def test_a_bad_address_or_a_missing_extra_is_explained(address, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    fix = r"foldbench\[cluster\]" if address == "127.0.0.1:1" else "is no scheduler address"
    with pytest.raises(BenchError, match=fix):
        WorkerRegistry(address, 1, [], [])
