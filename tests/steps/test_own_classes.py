"""Users' classes that keep to no more of scikit-learn's interface than the docs ask for."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.study import Study, frame, patients

pytestmark = pytest.mark.xdist_group("own_classes")

MODULE = """
import numpy as np
from sklearn.linear_model import RidgeClassifier

print("imported")

class Centre:
    def fit(self, X, y):
        self.mean = X.mean(axis=0)
        X[:] = 0

    def transform(self, X):
        X -= self.mean
        return X

class Margin:
    def fit(self, X, y):
        self.ridge = RidgeClassifier().fit(X, y)
        X[:] = 0

    def decision_function(self, X):
        margins = self.ridge.decision_function(X)
        X[:] = 0
        return margins

class Seeded(Margin):
    def __init__(self, random_state=None, digits=1):
        self.random_state, self.digits = random_state, digits

    def predict_proba(self, X):
        print("predicting")
        risk = round(np.random.default_rng(self.random_state).random(), self.digits)
        return np.tile([1 - risk, risk], (len(X), 1))

class Global(Margin):
    def predict_proba(self, X):
        risk = np.random.random()
        return np.tile([1 - risk, risk], (len(X), 1))

ready = Seeded()
"""
VALUES, LABELS = patients(80)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("own"))
    (study.folder / "own.py").write_text(MODULE)
    models = {name.lower(): f"own:{name}" for name in ("Margin", "Global", "ready")}
    models["seeded"] = {"use": "own:Seeded", "tune": {"digits": [1, 2]}}
    sections = {"matrix": {"scaler": "centre"}, "scalers": {"centre": "own:Centre"}}
    study.run(frame(VALUES, LABELS), models=models, **sections)
    return study


def test_bare_classes_that_write_to_their_rows_equal_scikit_learns(done):
    calibrated = CalibratedClassifierCV(RidgeClassifier(), ensemble=False)
    script = make_pipeline(StandardScaler(with_std=False), calibrated)
    folds = PredefinedSplit(done.folds())
    expected = cross_val_predict(script, VALUES, LABELS, cv=folds, method="predict_proba")
    assert done.risks("centre + margin") == pytest.approx(expected[:, 1], abs=1e-9)


@pytest.mark.parametrize(
    ("model", "risk"),
    [
        ("seeded", round(np.random.default_rng(42).random(), 1)),
        ("ready", round(np.random.default_rng(42).random(), 1)),
        ("global", np.random.RandomState(42).random()),
    ],
)
def test_every_class_gets_the_suites_seed(done, model, risk):
    assert set(done.risks(f"centre + {model}")) == {risk}


def test_what_a_class_prints_stays_out_of_the_results(done, capsys, monkeypatch):
    from bench.cli.main import main

    monkeypatch.chdir(done.folder)
    assert main(["export", "suite.toml", "centre + ready", "--jobs", "1"]) == 0
    capsys.readouterr()
    assert main(["predict", "models/suite.joblib", "table.csv"]) == 0
    assert capsys.readouterr().out.startswith("row_id,")
    done.plan(matrix={"model": "own:Seeded"})
    assert capsys.readouterr().out == ""
