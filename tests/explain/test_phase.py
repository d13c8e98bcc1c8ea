import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.runner import Observer, Options, run_suite
from bench.steps.catalogue import MODELS
from bench.suite.load import load_suite
from tests.explain.test_shapley import brute_force
from tests.study import frame, patients

QUICK = {"sample": 12, "shap_samples": 200, "lime_samples": 128}
TROUBLE = """
import os, time
import numpy as np
from sklearn.linear_model import LogisticRegression

class Small(LogisticRegression):
    def predict_proba(self, rows):
        if len(rows) > 150:
            self.give_up()
        return super().predict_proba(rows)

class Raises(Small):
    def give_up(self): raise ValueError("too many rows")

class Hangs(Small):
    def give_up(self): time.sleep(60)

class Crashes(Small):
    def give_up(self): os._exit(3)

class Unseeded(LogisticRegression):
    def fit(self, rows, labels):
        return super().fit(rows, labels, np.random.default_rng().random(len(rows)))
"""


class Log(Observer):
    def __init__(self):
        self.phases, self.messages = {}, []

    def begin(self, phase, jobs):
        self.phases[phase] = jobs

    def notify(self, message):
        self.messages.append(message)


def logged(study, table=None, **sections):
    log = Log()
    run_suite(load_suite(study.write(table, **sections)), Options(study.warehouse, 1, observer=log))
    return log


def untidy(**options):
    values, labels = patients(100, **options)
    values[::7, 1] = np.nan
    return frame(values, labels, ward=np.resize(["a", "b", None, "c", "b"], 100).tolist())


def configs_that_add_up(study):
    keys = ["config", "repeat", "fold", "row_id", "class"]
    sums = study.view("attributions", method="shap").group_by(keys)
    sums = sums.agg(total=pl.first("base_value") + pl.sum("value"))
    joined = sums.join(study.view("class_probabilities"), on=keys)
    assert joined.height == sums.height
    np.testing.assert_allclose(joined["total"], joined["probability"], rtol=0, atol=1e-5)
    assert study.view("explanation_failures").is_empty()
    return set(joined["config"])


def test_shap_adds_up_for_every_model_and_every_kind_of_ensemble(study):
    kinds = ["soft", "hard", "weighted_soft", "weighted_hard", "stacking"]
    members = ["logistic", "knn", "decision_tree"]
    names = [*(name for name in MODELS if name not in ("score", "model")), *kinds]
    trees = ["random_forest", "extra_trees", "gradient_boosting", "adaboost", "xgboost", "lightgbm"]
    models = {name: {"params": {"n_estimators": 8}} for name in trees}
    models["random_forest"] = {"tune": {"n_estimators": [3, 8]}}
    models |= {name: {"params": {"max_iter": 10}} for name in ("mlp", "hist_gradient_boosting")}
    study.run(
        untidy(),
        validation={"kind": "holdout"},
        matrix={"model": [name for name in names if name != "baseline"]},
        models={**models, "catboost": {"params": {"iterations": 8}}},
        ensembles={kind: {"kind": kind, "members": members} for kind in kinds},
        explain={"configs": names, **QUICK},
    )
    assert configs_that_add_up(study) == set(names)
    assert set(study.view("attributions", method="lime")["config"]) == set(names)


def test_shap_sees_through_selection_pca_resampling_and_calibration(study):
    matrix = {
        "selector": ["pca", "few"],
        "resampler": "smote",
        "model": ["logistic", "vote"],
        "calibration": ["sigmoid", "isotonic"],
    }
    study.run(
        untidy(),
        validation={"kind": "holdout"},
        matrix=matrix,
        selectors={"few": {"use": "chi2", "params": {"k": 2}}},
        ensembles={"vote": {"members": ["logistic", "naive_bayes"]}},
        explain={"configs": "all", **QUICK},
    )
    assert len(configs_that_add_up(study)) == 8
    values = study.view("attributions", method="shap")
    assert set(values["feature"]) == {*(f"x{k}" for k in range(6)), "ward"}
    used = values.filter(pl.col("value") != 0, selector="few")
    assert used["feature"].n_unique() == 2


def test_three_classes_are_each_explained(study):
    methods = ["shap", "lime", "permutation", "ablation"]
    explain = {"methods": methods, "features": ["x0"], **QUICK}
    study.run(untidy(classes=3), validation={"folds": 2}, explain=explain)
    assert configs_that_add_up(study) == {"logistic"}
    assert set(study.view("importances", feature="x0")["method"]) == {*methods, "model"}
    rows = study.view("class_importances", method="lime", feature="x0").filter(
        pl.col("actual").is_null()
    )
    directions = dict(rows["class", "direction"].rows())
    assert directions["0"] < 0 < directions["2"]


def test_stored_values_are_those_of_the_fold_against_its_real_training_rows(study):
    values, labels = patients(100, numbers=3)
    study.run(frame(values, labels), matrix={"model": "logistic"}, explain={"rows": [4]})
    train = study.folds() != study.folds()[4]
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(values[train], labels[train])
    found = study.view("attributions", method="shap").sort("feature")["value"]
    expected = brute_force(model.predict_proba, values[4], values[train])[:, 1]
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_the_background_holds_no_synthetic_row(study):
    dataset, explain = {"resample_before_split": "smote"}, {"methods": "shap", "sample": 5}
    study.run(dataset=dataset, validation={"kind": "holdout"}, explain=explain)
    training = study.view("cohort").join(study.view("splits"), on="row_id", how="anti")
    real = training.filter(synthetic=False).height
    assert study.view("explanations")["background_rows"].item() == real < training.height


def test_nothing_is_explained_twice(study):
    sections = {"validation": {"folds": 2}, "explain": {"configs": "all", **QUICK}}
    models = ["logistic", "knn"]
    assert logged(study, matrix={"model": models}, **sections).phases["Explanations"] == 8
    before = study.view("attributions").drop("run_id")
    script = (
        "import sys; from bench.cli.main import main; main(['run', 'suite.toml']);"
        "sys.exit(bool({'shap', 'sklearn', 'scipy'} & sys.modules.keys()))"
    )
    again = subprocess.run([sys.executable, "-c", script], cwd=study.folder, capture_output=True)
    assert again.returncode == 0 and b"to do" not in again.stderr
    assert study.view("attributions").drop("run_id").sort(pl.all()).equals(before.sort(pl.all()))

    matrix = {"model": [*models, "vote"], "threshold": ["default", 0.3]}
    log = logged(study, matrix=matrix, ensembles={"vote": {"members": models}}, **sections)
    assert log.phases == {"Explanations": 2}  # Only LIME, for the vote.
    assert len(configs_that_add_up(study)) == 6


@pytest.mark.parametrize("metric", ["roc_auc", "brier", "precision"])
def test_the_best_few_are_those_of_the_leaderboard(study, metric):
    matrix = {"model": ["naive_bayes", "decision_tree", "logistic", "knn"], "scaler": "none"}
    matrix["threshold"] = ["default", 0.7]
    study.run(metric=metric, matrix=matrix, explain={"methods": "lime", "rows": [0]})
    ranked = [name for name in study.view("leaderboard")["config"] if name != "baseline"]
    assert set(study.view("explanations")["config"]) == set(ranked[:3])


def test_a_failed_explanation_is_shown_and_costs_no_prediction(study):
    (study.folder / "trouble.py").write_text(TROUBLE)
    reasons = {
        "Raises": "too many rows",
        "Hangs": "timed out",
        "Crashes": "crashed",
        "Unseeded": "away from the stored ones",
    }
    log = logged(
        study,
        time_limit=3,
        validation={"kind": "holdout"},
        matrix={"model": [*reasons, "logistic"]},
        models={name: {"use": f"trouble:{name}"} for name in reasons},
        explain={"methods": "lime", "configs": "all", "sample": 3},
    )
    assert study.view("leaderboard").height == 6 and study.view("failures").is_empty()
    failures = dict(study.view("explanation_failures")["config", "reason"].rows())
    assert failures.keys() == reasons.keys()
    for name, reason in reasons.items():
        assert reason in failures[name]
        assert any(name in message and reason in message for message in log.messages)
    assert set(study.view("importances", method="lime")["config"]) == {"logistic"}
