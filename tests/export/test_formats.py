"""Model files stay readable: those of the first release, and today's after any rename."""

import io
import json
import pickle
import re
import shutil
import subprocess
import sys
from abc import ABC
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import cloudpickle
import joblib
import numpy as np
import polars as pl
import pytest

import bench
from bench.cli.main import main
from bench.export import format_1, names, packing
from bench.export.model import FinalModel
from bench.steps import catalogue
from tests.study import frame, patients

pytestmark = pytest.mark.filterwarnings("ignore")

STORED = Path(__file__).parent / "format_1"
NEW = STORED / "new.csv"
MODELS = ["vote", "stack", "mutual_info", "rfe", "shap"]
if sys.version_info[:2] == (3, 11):
    MODELS.append("by_value")
QUIET = {"jobs": 1, "progress": False}


def probabilities(table):
    return table.select(pl.col("^probability.*$")).to_numpy()


def assert_as_released(name, given):
    expected = probabilities(pl.read_csv(STORED / f"{name}.csv"))
    np.testing.assert_allclose(np.array(given)[:, : expected.shape[1]], expected, atol=1e-9)


def pretend_python(monkeypatch, version):
    versions = packing.versions() | {"python": version}
    monkeypatch.setattr(packing, "versions", lambda: versions)


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_predicts_as_it_did_and_can_be_saved_again(name, capsys, tmp_path):
    assert (
        main(["predict", str(STORED / f"{name}.pkl"), str(NEW), "--day-first", "--score-anyway"])
        == 0
    )
    scored = pl.read_csv(io.StringIO(capsys.readouterr().out))
    assert_as_released(name, probabilities(scored))
    expected = pl.read_csv(STORED / f"{name}.csv")
    for column in ("row_id", "predicted", "outside_range", "missing"):
        assert scored[column].to_list() == expected[column].to_list()
    model = joblib.load(STORED / f"{name}.pkl")
    assert_as_released(name, model.predict_proba(NEW, day_first=True, score_anyway=True))
    # Only the first row, with its unseen category, needs that option.
    np.testing.assert_allclose(
        model.predict_proba(NEW, day_first=True)[1:],
        model.predict_proba(NEW, day_first=True, score_anyway=True)[1:],
        atol=1e-9,
    )
    model.save(tmp_path / "again.joblib")
    again = joblib.load(tmp_path / "again.joblib")
    assert_as_released(name, again.predict_proba(NEW, day_first=True, score_anyway=True))
    assert again.card == model.card and model.card.startswith("# Model card")


def test_both_formats_load_after_every_class_is_renamed_and_its_module_moved(tmp_path):
    joblib.load(STORED / "vote.pkl").save(tmp_path / "old.pkl")
    model = joblib.load(STORED / "stack.pkl")
    packed = model.contents.packed
    packed = replace(packed, pickled=names.dumps(format_1.loads(packed.pickled)), format=2)
    FinalModel(replace(model.contents, packed=packed)).save(tmp_path / "new.pkl")
    package = shutil.copytree(
        Path(bench.__file__).parent, tmp_path / "bench", copy_function=shutil.copyfile
    )
    paths = [path.split(":") for path in names.CLASSES.values()]
    modules = {module for module, _ in paths} - {"bench.export.model"}
    for module in modules:
        file = tmp_path / f"{module.replace('.', '/')}.py"
        file.rename(file.with_stem(f"{file.stem}_moved"))
    for file in package.rglob("*.py"):
        head, mark, rest = file.read_text(encoding="utf-8").partition("_OUTER = (")
        for module in modules:
            parent, _, leaf = module.rpartition(".")
            head = re.sub(rf"{module}\b", f"{module}_moved", head)
            head = re.sub(
                rf"(from {parent} import .*)\b{leaf}\b", rf"\1{leaf}_moved as {leaf}", head
            )
        for _, name in paths:
            head = re.sub(rf"\b{name}\b", f"{name}Renamed", head)
        file.write_text(head + mark + rest, encoding="utf-8")
    code = f"""import joblib, sys
models = map(joblib.load, sys.argv[1:])
print([m.predict_proba({str(NEW)!r}, day_first=True, score_anyway=True).tolist() for m in models])
assert "bench.export.packing_moved" in sys.modules"""
    command = [sys.executable, "-c", code, STORED / "vote.pkl", "old.pkl", "new.pkl"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for name, given in zip(["vote", "vote", "stack"], json.loads(done.stdout), strict=True):
        assert_as_released(name, given)


def test_changed_fields_are_upgraded_by_a_function(monkeypatch):
    monkeypatch.setitem(format_1.UPGRADES, "vote", lambda fields: fields | {"added": 1})
    vote = joblib.load(STORED / "vote.pkl").contents.packed.predictor.join
    assert vote.added == 1 and type(vote) is resolve_name(names.CLASSES["vote"])


def test_a_saved_model_names_no_path_of_ours_but_the_public_class(study):
    """A class that fails here needs a line in `names.CLASSES`."""
    (study.folder / "own.py").write_text(
        "class Margin:\n"
        "    def fit(self, X, y): return self\n"
        "    def decision_function(self, X): return X[:, 0]\n"
    )
    models = {name: {} for name in catalogue.MODELS if name not in ("baseline", "model")}
    for name in models:
        if sizes := catalogue.MODELS[name].sizes:
            models[name] = {"tune": {sizes.names[0]: [2, 3]}}
    models["score"] = {"column": "x3", "scale": "points"}
    models["stated"] = {"use": "logistic", "formula": "rcs(x0, 3) + log(x4 + 1)"}
    models["mlp"] = {"params": {"max_iter": 3, "early_stopping": True}}
    common = {"validation": {"kind": "holdout", "inner_folds": 2}}
    suites = [
        {
            "models": models,
            "ensembles": {"all": {"kind": "stacking", "members": [*models, "own:Margin"]}},
            "matrix": {"model": "all", "resampler": "smote", "calibration": "sigmoid"},
        },
        {"matrix": {"model": "logistic", "selector": [*catalogue.SELECTORS]}},
        {"matrix": {"model": "logistic", "outliers": "iqr", "calibration": "isotonic"}},
    ]
    table = frame(*patients(80), ward=np.array(["a", "b"] * 40))
    for sections in suites:
        suite = study.write(table, {"derive": {"high": "x0 > 1"}}, **common, **sections)
        run = bench.run(suite, warehouse=study.warehouse, **QUIET)
        for config in run.leaderboard["config"]:
            saved = pickle.dumps(run.export(config=config, **QUIET))
            assert re.findall(rb"(?<![\w/])bench(?:\.\w+)+", saved) == [b"bench.export.model"]
            assert b"cloudpickle" not in saved


def test_every_stable_name_leads_to_the_class_at_its_own_path():
    for path in names.CLASSES.values():
        found = resolve_name(path)
        assert f"{found.__module__}:{found.__qualname__}" == path


def test_a_newer_format_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(FinalModel, "__getstate__", lambda self: {"format": 99})
    joblib.dump(FinalModel(None), tmp_path / "m.joblib")
    assert main(["predict", str(tmp_path / "m.joblib"), str(NEW)]) == 2
    assert "has format 99" in capsys.readouterr().err


def test_bytecode_of_another_python_is_refused_before_it_is_unpickled(study, monkeypatch):
    class Local:
        def fit(self, X, y):
            return self

        def predict_proba(self, X):
            return [[0.5, 0.5]] * len(X)

    monkeypatch.chdir(study.folder)
    suite = {"extends": str(study.write()), "models": {"logistic": {"use": Local}}}
    method = Local.predict_proba
    bench.run(suite, **QUIET).export("m.joblib", "logistic", **QUIET)
    pretend_python(monkeypatch, "{}.{}.99".format(*sys.version_info))
    assert joblib.load("m.joblib").predict_proba("table.csv")[0, 0] == 0.5
    assert Local.predict_proba is method  # Loading left the user's own class alone.
    pretend_python(monkeypatch, "3.99.0")
    assert_as_released(
        "vote",
        joblib.load(STORED / "vote.pkl").predict_proba(NEW, day_first=True, score_anyway=True),
    )
    monkeypatch.setattr(packing.Packed, "_own_modules", lambda self: pytest.fail("unpickled"))
    for file in ("m.joblib", STORED / "by_value.pkl"):
        for load in (joblib.load, bench.load_model):
            with pytest.raises(bench.BenchError, match=r"bytecode of Python 3\.\d+, .* 3\.99"):
                load(file)


def test_a_model_is_refused_when_a_file_that_it_reads_has_changed(study):
    risk = study.folder / "risk.txt"
    risk.write_text("0.25")
    (study.folder / "own.py").write_text(
        "class Flat:\n"
        "    def fit(self, X, y): return self\n"
        "    def predict_proba(self, X):\n"
        f"        with open({str(risk)!r}) as file: risk = float(file.read())\n"
        "        return [[1 - risk, risk]] * len(X)\n"
    )
    suite, file = study.write(matrix={"model": "own:Flat"}), study.folder / "m.joblib"
    run = bench.run(suite, warehouse=study.warehouse, **QUIET)
    run.export(file, next(c for c in run.leaderboard["config"] if c != "baseline"), **QUIET)
    assert joblib.load(file).predict_proba(study.folder / "table.csv")[0, 1] == 0.25
    risk.write_text("0.75")
    with pytest.raises(bench.BenchError, match=r"predicts differently here.* restore the files"):
        joblib.load(file)
    risk.unlink()
    with pytest.raises(bench.BenchError, match=r"cannot be loaded here .*risk\.txt"):
        joblib.load(file)


def test_a_class_that_predicts_at_random_still_loads():
    class Random:
        def predict(self, X):
            return np.random.default_rng().dirichlet([1, 1], len(X))

    probes = np.zeros((20, 1))
    packed = packing.Packed(
        names.dumps(Random()), {}, packing.versions(), probes, Random().predict(probes)
    )
    assert packed.predict(probes).shape == (20, 2)


@pytest.mark.parametrize("bases", [(), (ABC,)])
def test_loading_a_class_by_value_leaves_the_class_that_it_came_from_alone(bases):
    original = type("Local", bases, {"cut": 1})
    cloudpickle.dumps(original)  # As on its way to a worker, which gives it a tracking id.
    saved = names.dumps([original(), original()])
    original.cut = 2
    first, second = names.loads(saved)
    assert (first.cut, original.cut) == (1, 2) and type(first) is type(second)


def test_a_model_of_format_1_asks_for_the_date_order_that_it_did_not_store():
    reasons = joblib.load(STORED / "vote.pkl").predict_table(NEW).predictions["reason"]
    ambiguous = pl.read_csv(NEW, separator=";").select(
        pl.any_horizontal(pl.col("admitted", "discharged").str.head(2).cast(pl.Int64) <= 12)
    )
    asked = reasons.str.contains("--day-first").fill_null(False)
    assert asked.to_list() == ambiguous.to_series().to_list()
