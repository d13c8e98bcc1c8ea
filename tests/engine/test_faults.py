"""Fits that misbehave, and processes that really die."""

import os
import signal
import time

import numpy as np
import psutil
import pytest

from bench.engine.store import store_folder
from tests.engine.platforms import ENDINGS, KILLED, posix_only
from tests.study import Study

MODULE = """
import ctypes, os, pathlib, signal, sys, time
import numpy as np
from sklearn.linear_model import LogisticRegression

def hang():  # In native code that holds the interpreter's lock.
    if os.name == "nt":
        ctypes.PyDLL("kernel32").Sleep(600_000)
    else:
        ctypes.PyDLL(None).sleep(600)

class Faulty(LogisticRegression):
    def __init__(self, fault="", C=1.0):
        super().__init__(C=C)
        self.fault = fault

    def fit(self, X, y):
        here = pathlib.Path(__file__).parent
        if self.fault == "stalls":
            with open(here / "begun", "a") as log:
                log.write(".")
            if (here / "stall").exists() and len((here / "begun").read_text()) > 3:
                (here / "stuck").touch()
                hang()
        elif self.fault == "waits":
            (here / "stuck").touch()
            while (here / "stall").exists():
                time.sleep(0.02)
        elif self.fault == "raises" or (self.fault == "flaky" and not (here / "mended").exists()):
            raise ValueError("no good")
        elif self.fault == "hangs":
            hang()
        elif self.fault == "kills":
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        elif self.fault == "leaves":
            os._exit(0)
        elif self.fault == "exits":
            sys.exit(3)
        return super().fit(X, y)

    def predict_proba(self, X):
        return super().predict_proba(X) * (np.nan if self.fault == "nan" else 1)
"""
REASONS = {
    "raises": "ValueError: no good",
    "hangs": "timed out after 2 s",
    "kills": KILLED,
    "leaves": "exited during the fit",
    "exits": "SystemExit",
    "nan": "NaN",
}


def faulty(study, *faults):
    (study.folder / "faults.py").write_text(MODULE)
    models = {fault: {"use": "faults:Faulty", "params": {"fault": fault}} for fault in faults}
    return {"models": models, "matrix": {"model": [*faults, "logistic"]}}


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_bad_fit_fails_alone_with_its_reason(study):
    sections = {**faulty(study, *REASONS), "time_limit": 2, "validation": {"folds": 2}}
    study.run(jobs=2, **sections)
    for fault, reason in REASONS.items():
        reasons = study.view("failures", config=fault)["reason"]
        assert len(reasons) == 2 and all(reason in text for text in reasons), reasons
    assert set(study.view("leaderboard")["config"]) == {"logistic", "baseline"}
    assert study.run(jobs=2, **sections).fits_computed == 2 * len(["hangs", "kills", "leaves"])


def test_an_exception_is_tried_again_on_request_or_when_what_it_read_changes(study):
    sections = faulty(study, "flaky")
    study.run(**sections)
    assert study.run(**sections).fits_computed == 0
    assert study.run(retry=True, **sections).fits_computed == 5
    (study.folder / "mended").touch()
    assert study.run(**sections).fits_computed == 5
    assert study.view("failures").is_empty()


def test_a_candidate_with_a_failed_inner_fit_loses(study):
    run = study.run(matrix={}, models={"knn": {"tune": {"n_neighbors": [100, 5]}}})
    assert set(study.view("chosen_parameters", config="knn")["value"]) == {"5"}
    assert any("candidate lost" in warning for warning in run.warnings)


def test_a_run_with_no_score_exits_with_1_and_groups_its_failures(study):
    sections = faulty(study, "raises") | {
        "matrix": {"model": "raises", "scaler": ["none", "minmax"]}
    }
    done = study.command("run", study.write(**sections))
    assert done.returncode == 1
    assert done.stdout.count("no good") == 1 and "Traceback" not in done.stderr


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_stopped_run_leaves_no_worker_and_resumes(study, ending):
    sections = faulty(study, "stalls")
    suite = study.write(**sections)
    (study.folder / "stall").touch()
    process = study.start("run", suite, "--jobs", 2, start_new_session=True)
    wait_until((study.folder / "stuck").exists)
    family = psutil.Process(process.pid).children(recursive=True)
    assert study.view("runs")["status"][0] == "running"  # The warehouse answers meanwhile.
    if ending == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    _, errors = process.communicate(timeout=20)
    wait_until(lambda: all(map(is_gone, family)), seconds=20)
    assert process.returncode == 130 if ending == "ctrl-c" else process.returncode != 0
    assert "Traceback" not in errors and len(family) >= (3 if os.name == "posix" else 2)
    assert study.view("runs")["status"][0] != "finished"
    assert study.view("leaderboard").is_empty()

    (study.folder / "stall").unlink()
    assert study.run(**sections).fits_reused > 0
    assert np.array_equal(study.risks("stalls"), study.risks("logistic"))


@posix_only("SIGSTOP suspends the run")
def test_a_machine_that_sleeps_past_the_time_limit_fails_no_fit(study):
    suite = study.write(**faulty(study, "waits"), time_limit=2, validation={"folds": 2})
    (study.folder / "stall").touch()
    process = study.start("run", suite, "--jobs", 1, start_new_session=True)
    wait_until((study.folder / "stuck").exists)
    for sent, seconds in [(signal.SIGSTOP, 2.2), (signal.SIGCONT, 0.4)]:
        os.killpg(process.pid, sent)
        time.sleep(seconds)
    (study.folder / "stall").unlink()
    process.communicate(timeout=60)
    assert np.array_equal(study.risks("waits"), study.risks("logistic"))


@posix_only("RLIMIT_FSIZE stands in for a full disk")
def test_a_full_disk_is_a_clear_error_and_the_run_resumes(study, tmp_path_factory):
    import resource

    sections = {"validation": {"repeats": 3}, "matrix": {"model": ["logistic", "knn"]}}
    study.run(matrix={"model": "baseline"})

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    done = study.command("run", study.write(**sections), preexec_fn=limit_files)
    assert done.returncode == 1 and "Traceback" not in done.stderr and "space" in done.stderr
    study.run(**sections)
    undisturbed = Study(tmp_path_factory.mktemp("undisturbed"))
    undisturbed.run(**sections)
    assert np.array_equal(study.risks("knn"), undisturbed.risks("knn"))


def test_two_runs_on_one_new_warehouse_both_finish(study):
    suite = study.write(matrix={"model": ["logistic", "knn"]})
    both = [study.start("run", suite, "--jobs", 1) for _ in range(2)]
    outputs = [process.communicate(timeout=200) for process in both]
    assert [process.returncode for process in both] == [0, 0], outputs
    done = study.command(
        "sql", "SELECT count(*) FROM runs WHERE status = 'finished'", "--format", "csv"
    )
    assert done.stdout.split()[-1] == "2"


def test_a_damaged_store_is_named_with_its_cure(study):
    study.run()
    (store_folder(study.warehouse) / "store.sqlite").write_bytes(b"damaged" * 1000)
    with pytest.raises(Exception, match="Delete this folder"):
        study.run()


def test_a_foreign_file_is_refused_and_nothing_is_put_beside_it(study):
    study.warehouse.parent.mkdir()
    study.warehouse.write_text("notes")
    with pytest.raises(Exception, match="not a foldbench warehouse"):
        study.run()
    assert [path.read_text() for path in study.warehouse.parent.iterdir()] == ["notes"]
