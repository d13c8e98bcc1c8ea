"""Fits of a user's step are reused until something that they read has changed."""

import os
import shutil
import socket
import sqlite3
import sys
from contextlib import closing
from importlib import import_module

import numpy as np
import polars as pl
import pytest

from bench.cli.main import main
from tests.engine.platforms import posix_only
from tests.study import Study

MODULE = """
import functools, glob, importlib, json, os, runpy, subprocess, sys, tempfile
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
TRACKED = {
    "file": ("", TEXT),
    "relative path": ("", "open('risk.txt').read()"),
    "at import": (f"RISK = {TEXT}", "RISK"),
    "numpy in a thread": ("", "ThreadPoolExecutor().submit(np.loadtxt, 'risk.txt').result()"),
    "absent file": ("", "0.4 if (HERE / 'parts' / 'new').exists() else 0.2"),
    "listing": ("", "0.2 + 0.2 * len(glob.glob('parts/*'))"),
    "variable": ("", "os.getenv('RISK', 0.2)"),
    "import by name": ("", "importlib.import_module('ri' + 'sk').RISK"),
    "script": ("", "runpy.run_path('risk.py')['RISK']"),
    "installed": ("from sold.inner import RISK", "RISK"),
    "absent package": ("try:\n from late import RISK\nexcept ImportError:\n RISK = 0.2", "RISK"),
}
UNTRACKED = {
    "polars": ("import polars", "polars.read_csv('risk.csv').item()"),
    "pyarrow": ("import pyarrow.csv", "pyarrow.csv.read_csv('risk.csv')[0][0].as_py()"),
    "duckdb": ("import duckdb", "duckdb.sql(\"FROM 'risk.csv'\").fetchone()[0]"),
    "sqlite": ("import sqlite3", "next(sqlite3.connect('risk.db').execute('SELECT * FROM r'))[0]"),
    "lightgbm": ("import lightgbm", "lightgbm.Dataset('rows.csv').construct().get_label()[0]"),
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
        (folder / "rows.csv").write_text(f"{risk},1\n{risk},2\n")
        pl.DataFrame({"risk": [risk]}).write_csv(folder / "risk.csv")
        for module in (folder / "risk.py", installed / "sold" / "inner.py"):
            module.write_text(f"RISK = {risk}")
        with closing(sqlite3.connect(folder / "risk.db")) as database:
            database.executescript(f"DROP TABLE IF EXISTS r; CREATE TABLE r AS SELECT {risk}")
        if risk == 0.4:
            (folder / "parts" / "new").touch()
            (installed / "late.py").write_text("RISK = 0.4")
            monkeypatch.setenv("RISK", "0.4")

    write(0.2)
    yield write
    for name in ("sold", "sold.inner", "late", "risk"):
        sys.modules.pop(name, None)


def write_class(study, top, risk, name="own"):
    (study.folder / f"{name}.py").write_text(MODULE.format(top=top, risk=risk))


@pytest.mark.parametrize("way", TRACKED)
def test_fits_are_reused_until_what_they_read_changes(study, set_risk, way):
    write_class(study, *TRACKED[way])
    study.run(**MINE)
    write_class(study, TRACKED[way][0] + "\n# A comment.", TRACKED[way][1])
    assert study.run(**MINE).fits_computed == 0
    set_risk(0.4)
    assert study.run(**MINE).fits_computed == 5
    assert set(study.risks("mine")) == {0.4}


@pytest.mark.parametrize("way", UNTRACKED)
def test_fits_whose_reads_cannot_be_seen_are_not_reused(study, set_risk, way):
    write_class(study, *UNTRACKED[way])
    assert any("Not reused" in warning for warning in study.run(**MINE).warnings)
    set_risk(0.4)
    study.run(**MINE)
    assert study.risks("mine") == pytest.approx(0.4)


@pytest.mark.parametrize("library", ["catboost", "xgboost"])
def test_a_boosters_saved_model_counts_as_read(study, library):
    name = {"catboost": "CatBoostRegressor", "xgboost": "XGBRegressor"}[library]
    quiet = {"verbose": 0, "allow_writing_files": False} if library == "catboost" else {}
    booster, saved = getattr(import_module(library), name), str(study.folder / "saved.json")
    top = f"from {library} import {name}\nSAVED = {name}()\nSAVED.load_model({saved!r})"
    write_class(study, top, "SAVED.predict([[0]])[0]")
    for risk in (0.2, 0.4):
        booster(n_estimators=1, **quiet).fit([[0], [1]], [risk, risk + 0.01]).save_model(saved)
        study.run(**MINE)
        assert study.risks("mine") == pytest.approx(risk, abs=0.01)


def test_a_class_that_uses_the_network_is_not_reused(study):
    with socket.create_server(("127.0.0.1", 0)) as server:
        write_class(study, "import socket", f"socket.socket().connect({server.getsockname()}) or 0")
        study.run(**MINE)
        assert study.run(**MINE).fits_computed == 5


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


def test_a_plain_class_is_reused_beside_one_that_is_not(study):
    write_class(study, "import polars", "0.2", "native")
    (study.folder / "plain.py").write_text(
        "import tempfile, joblib, pandas, lightgbm, xgboost\n"
        "from sklearn.ensemble import HistGradientBoostingClassifier\n"
        "class Plain:\n"
        "    def fit(self, X, y):\n"
        "        lightgbm.LGBMClassifier(n_estimators=2).fit(pandas.DataFrame(X), y)\n"
        "        xgboost.XGBClassifier(n_estimators=2).fit(X, y)\n"
        "        model = HistGradientBoostingClassifier(max_iter=2).fit(X, y)\n"
        "        with tempfile.TemporaryDirectory() as folder:\n"
        "            self.model = joblib.load(joblib.dump(model, folder + '/model')[0])\n"
        "    def predict_proba(self, X):\n"
        "        return self.model.predict_proba(X)\n"
    )
    models = {"native": "native:Constant", "plain": "plain:Plain"}
    study.run(matrix={}, models=models)
    assert study.run(matrix={}, models=models).fits_computed == 5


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
        "from sklearn.linear_model import LogisticRegression\n"
        "class One:\n"
        "    def __init__(self, shift=0):\n"
        "        self.shift = shift\n"
        "    def fit(self, X, y):\n"
        "        self.column = [int(10 * float(open('risk.txt').read())) - self.shift]\n"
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


def test_export_refuses_a_new_model_under_an_old_score(study, set_risk, capsys):
    write_class(study, "", TEXT)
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
