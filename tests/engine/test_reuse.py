"""Fits of a user's step are reused until something that they read has changed."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import xgboost

from bench.cli.main import main
from bench.engine.executor import Observer
from bench.runner import Options, run_suite
from bench.steps.code import library_version
from bench.suite.load import load_suite
from tests.engine.platforms import posix_only
from tests.study import Study, frame, patients

MODULE = """
import functools, glob, importlib, json, os, subprocess, sys, tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent
{top}

class Constant:
    def __init__(self, unused=0):
        pass

    def fit(self, X, y):
        self.risk = float({risk})

    def predict_proba(self, X):
        return np.tile([1 - self.risk, self.risk], (len(X), 1))
"""
MINE = {"matrix": {"model": "mine"}, "models": {"mine": {"use": "own:Constant"}}}
TEXT = "(HERE / 'risk.txt').read_text()"
# Python's audit event shows these, so no fit is needed to notice a change.
OPENED = {
    "file": ("", TEXT),
    "at import": ("RISK = open('risk.txt').read()", "RISK"),
    "numpy in a thread": ("", "ThreadPoolExecutor().submit(np.loadtxt, 'risk.txt').result()"),
    "import by name": ("", "importlib.import_module('ri' + 'sk').RISK"),
}
# Only a check finds these.
UNSEEN = {
    "listing": ("", "0.2 + 0.2 * len(glob.glob('parts/*'))"),
    "variable": ("", "os.getenv('RISK', 0.2)"),
    "installed": ("from sold.inner import RISK", "RISK"),
    "polars": ("import polars", "polars.read_csv('risk.csv').item()"),
    "sqlite": ("import sqlite3", "next(sqlite3.connect('risk.db').execute('SELECT * FROM r'))[0]"),
    "process": (
        "",
        "subprocess.check_output([sys.executable, '-c', 'print(*open(\"risk.txt\"))'])",
    ),
}


@pytest.fixture
def set_risk(study, monkeypatch):
    """A function that puts one risk wherever a class of these tests may look for it."""
    folder, installed = study.folder, study.folder / "site-packages"
    for each in (installed / "sold", folder / "parts"):
        each.mkdir(parents=True)
    (installed / "sold" / "__init__.py").touch()
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(installed)

    def write(risk):
        (folder / "risk.txt").write_text(str(risk))
        pl.DataFrame({"risk": [risk]}).write_csv(folder / "risk.csv")
        for module in (folder / "risk.py", installed / "sold" / "inner.py"):
            module.write_text(f"RISK = {risk}")
        with closing(sqlite3.connect(folder / "risk.db")) as database:
            database.executescript(f"DROP TABLE IF EXISTS r; CREATE TABLE r AS SELECT {risk}")
        if risk == 0.4:
            (folder / "parts" / "new").touch()
            monkeypatch.setenv("RISK", "0.4")

    write(0.2)
    yield write
    for name in ("sold", "sold.inner", "risk"):
        sys.modules.pop(name, None)


def write_class(study, top, risk, name="own"):
    (study.folder / f"{name}.py").write_text(MODULE.format(top=top, risk=risk))


class Listener(Observer):
    def __init__(self):
        self.messages, self.checks = [], 0

    def notify(self, message):
        self.messages.append(message)

    def begin(self, phase, jobs):
        self.checks += jobs if phase.startswith("Checks") else 0


def checked_run(study, **sections):
    """The numbers of fits computed and checked, and the run's messages."""
    options = Options(study.warehouse, 1, observer=(listener := Listener()))
    run = run_suite(load_suite(study.write(**sections)), options)
    return run.fits_computed, listener.checks, " ".join(listener.messages)


@pytest.mark.parametrize("way", OPENED | UNSEEN)
def test_fits_are_reused_until_what_they_read_changes(study, set_risk, way):
    top, risk = (OPENED | UNSEEN)[way]
    write_class(study, top, risk)
    assert checked_run(study, **MINE)[:2] == (10, 0)
    write_class(study, top + "\n# A comment.", risk)
    said = "Checked 1 stored fit of your own steps against a new computation."
    assert checked_run(study, **MINE) == (0, 1, said)
    set_risk(0.4)
    assert checked_run(study, **MINE)[:2] == (5, 1 if way in UNSEEN else 0)
    assert set(study.risks("mine")) == {0.4}


def test_a_file_that_only_a_later_fold_opens_is_part_of_the_key(study, set_risk):
    count = "import itertools\nFITS = itertools.count()"
    write_class(study, count, f"{TEXT} if next(FITS) == 3 else 0.1")
    study.run(**MINE)
    set_risk(0.4)
    study.run(**MINE)
    assert set(study.risks("mine")) == {0.1, 0.4}


def test_a_new_version_of_an_imported_package_is_part_of_the_key(study, set_risk, monkeypatch):
    write_class(study, *UNSEEN["installed"])
    study.run(**MINE)
    monkeypatch.setattr(
        "bench.steps.code.library_version",
        lambda name: "2.0" if name == "sold" else library_version(name),
    )
    assert checked_run(study, **MINE)[:2] == (5, 0)


def test_each_class_that_loads_a_boosters_file_is_checked(study):
    saved = str(study.folder / "saved.json")
    top = f"import xgboost\nSAVED = xgboost.XGBRegressor()\nSAVED.load_model({saved!r})"
    for name in "ab":
        write_class(study, top, "SAVED.predict([[0]])[0]", name)
    for risk in (0.2, 0.4):
        xgboost.XGBRegressor(n_estimators=1).fit([[0], [1]], [risk, risk + 0.01]).save_model(saved)
        study.run(matrix={}, models={name: f"{name}:Constant" for name in "ab"})
        assert [*study.risks("a"), *study.risks("b")] == pytest.approx([risk] * 300, abs=0.01)


def test_each_setting_is_checked_on_each_data_set_and_only_the_changed_step_is_redone(
    study, set_risk
):
    write_class(study, "", "0.3", "steady")
    write_class(study, *UNSEEN["variable"])
    frame(*patients(seed=1)).write_csv(study.folder / "other.csv")
    files = {"d": "table.csv", "e": "other.csv"}
    sections = {
        "datasets": {name: {"path": file, "target": "y"} for name, file in files.items()},
        "models": {
            "mine": {"use": "own:Constant", "sweep": {"unused": [1, 2]}},
            "steady": "steady:Constant",
        },
        "matrix": {},
    }
    study.run(**sections)
    set_risk(0.4)
    assert checked_run(study, **sections)[:2] == (2 * 2 * 5, 2 * 3)
    assert checked_run(study, **sections)[:2] == (0, 2 * 3)


def test_fits_of_two_runs_that_shared_none_are_checked_apart(study, set_risk):
    write_class(study, *UNSEEN["variable"])
    designs = {"new": {"folds": 2}, "old": {"folds": 3}}
    study.run(**MINE, validation={"old": designs["old"]})
    set_risk(0.4)
    study.run(**MINE, validation={"new": designs["new"]})
    study.run(**MINE, validation=designs)
    assert set(study.risks("mine")) == {0.4}
    assert checked_run(study, **MINE, validation=designs)[:2] == (0, 1)


def test_a_change_in_a_scaler_is_found_beside_a_model_that_ignores_it(study, set_risk):
    (study.folder / "own.py").write_text(
        "import os\n"
        "class Scale:\n"
        "    def fit(self, X, y=None): return self\n"
        "    def transform(self, X): return X * float(os.getenv('RISK', 0.2))\n"
    )
    sections = {"matrix": {"scaler": "own:Scale", "model": ["decision_tree", "logistic"]}}
    study.run(**sections)
    set_risk(0.4)
    assert checked_run(study, **sections)[:2] == (10, 2)


def test_a_stored_failure_is_dropped_once_its_cause_is_gone(study, set_risk):
    write_class(study, "", "os.environ['RISK']")
    assert not study.run(**MINE).has_scores
    assert checked_run(study, **MINE)[:2] == (0, 1)
    set_risk(0.4)
    study.run(**MINE)
    assert set(study.risks("mine")) == {0.4}


def test_pytorchs_generator_is_seeded_before_each_fit(study):
    (study.folder / "torch.py").write_text("seeds = []\nmanual_seed = seeds.append")
    write_class(study, "import torch", "torch.seeds.pop() / 10")
    study.run(**MINE, seed=3)
    assert set(study.risks("mine")) == {0.3}


def test_nothing_in_python_is_patched(study):
    calls = "(__import__, os.stat, os.getcwd, type(os.environ).__getitem__)"
    write_class(study, "", f"0.2 + 0.2 * any(hasattr(f, '__wrapped__') for f in {calls})")
    study.run(**MINE)
    assert set(study.risks("mine")) == {0.2}


def test_a_read_that_an_earlier_fit_cached_counts_for_another_class(study, set_risk):
    cached = "import functools\nrisk = functools.cache(lambda: open('risk.txt').read())"
    (study.folder / "shared.py").write_text(cached)
    for name in "ab":
        write_class(study, "", "importlib.import_module('shared').risk()", name)
    models = {name: f"{name}:Constant" for name in "ab"}
    study.run(matrix={}, models=models)
    set_risk(0.4)
    study.run(matrix={}, models=models)
    assert {*study.risks("a"), *study.risks("b")} == {0.4}


def test_a_file_that_a_fit_writes_and_reads_back_does_not_prevent_reuse(study, set_risk):
    write_class(study, "", "(np.save('kept.npy', X), np.load('kept.npy'), 0.2)[2]")
    study.run(**MINE)
    assert study.run(**MINE).fits_computed == 0


def test_a_copied_study_reads_its_own_files(study, set_risk, tmp_path_factory):
    write_class(study, "", TEXT)
    study.run(**MINE)
    copy = Study(
        shutil.copytree(
            study.folder, tmp_path_factory.mktemp("copy") / "study", copy_function=shutil.copyfile
        )
    )
    (copy.folder / "risk.txt").write_text("0.4")
    copy.run(**MINE)
    assert set(copy.risks("mine")) == {0.4}


def test_tunings_stacks_and_explanations_go_stale_with_their_fits(study, set_risk):
    (study.folder / "own.py").write_text(
        "import os\n"
        "from sklearn.linear_model import LogisticRegression\n"
        "class One:\n"
        "    def __init__(self, shift=0):\n"
        "        self.shift = shift\n"
        "    def fit(self, X, y):\n"
        "        self.column = [int(10 * float(os.getenv('RISK', 0.2))) - self.shift]\n"
        "        self.model = LogisticRegression().fit(X[:, self.column], y)\n"
        "    def predict_proba(self, X):\n"
        "        return self.model.predict_proba(X[:, self.column])\n"
    )
    sections = {
        "matrix": {"model": ["mine", "stack"]},
        "models": {"mine": {"use": "own:One", "tune": {"shift": [0, 1]}}},
        "ensembles": {"stack": {"kind": "stacking", "members": ["mine", "naive_bayes"]}},
        "explain": {"methods": ["permutation"], "configs": ["mine"]},
    }

    def results():
        study.run(**sections)
        drops = study.view("importances").drop("run_id").select(pl.col(pl.Float64))
        return np.r_[
            study.risks("mine"), study.risks("stack"), np.sort(drops.to_numpy(), axis=None)
        ]

    before = results()
    set_risk(0.4)
    after = results()
    shutil.rmtree(study.warehouse.parent)
    assert np.array_equal(after, results(), equal_nan=True)
    assert not np.array_equal(after, before, equal_nan=True)


@pytest.mark.parametrize("way", ["file", "variable"])
def test_export_refuses_a_new_model_under_an_old_score(study, set_risk, capsys, way):
    write_class(study, *(OPENED | UNSEEN)[way])
    study.run(**MINE)
    set_risk(0.4)
    assert main(["export", "suite.toml", "mine", "--jobs", "1"]) != 0
    assert "Run the suite again" in " ".join(capsys.readouterr().err.split())


@posix_only("Windows has no fork server")
def test_a_long_temporary_folder_does_not_stop_a_run(study, monkeypatch):
    (folder := study.folder / ("t" * 120)).mkdir()
    monkeypatch.setitem(os.environ, "TMPDIR", str(folder))
    done = study.command("run", study.write(), "--jobs", "1")
    assert done.returncode == 0, done.stderr
