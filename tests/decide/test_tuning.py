"""Tuning where a metric is undefined for some candidates or parts."""

import json

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier

from bench.progress import why_unranked
from tests.study import frame, patients

GRID = {"n_neighbors": [1, 5, 25]}
KNN = {"matrix": {"model": "knn", "scaler": "none"}, "models": {"knn": {"tune": GRID}}}


def inner_scores(study):
    rows = study.view("candidates", fold=0).iter_rows(named=True)
    found = {json.loads(row["params"])["n_neighbors"]: row["inner_score"] for row in rows}
    return [found[k] for k in GRID["n_neighbors"]]


def searched(study, values, labels, scoring):
    folds = study.folds()
    train = folds != 0
    search = GridSearchCV(
        KNeighborsClassifier(), GRID, scoring=scoring, cv=PredefinedSplit(folds[train])
    )
    return search.fit(values[train], labels[train]).cv_results_


def one_class_a_fold():
    values, labels = patients(60, minority=1 / 3)
    order = np.argsort(labels, kind="stable")
    return values[order], labels[order], np.arange(60) // 10


@pytest.mark.filterwarnings("ignore")
def test_a_class_that_is_never_called_costs_only_its_own_precision(study):
    values, labels = patients(150, minority=0.4)
    labels[:10] = 2
    study.run(frame(values, labels), metric="precision_macro", **KNN)
    expected = searched(study, values, labels, "precision_macro")["mean_test_score"]
    assert inner_scores(study) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
def test_sensitivity_is_tuned_on_the_parts_that_hold_cases(study):
    values, labels, folds = one_class_a_fold()
    table = frame(values, labels, part=folds)
    study.run(table, dataset={"fold_column": "part"}, metric="sensitivity", **KNN)
    results = searched(study, values, labels, "recall")
    expected = (results["split3_test_score"] + results["split4_test_score"]) / 2
    assert inner_scores(study) == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "ranked"), [("roc_auc", False), ("accuracy", True)])
def test_a_metric_that_no_test_part_has_is_named_before_any_fit(study, metric, ranked):
    values, labels, folds = one_class_a_fold()
    table = frame(values, labels, part=folds)
    (board,) = study.plan(table, dataset={"fold_column": "part"}, metric=metric).boards
    assert why_unranked(board) == "" if ranked else "roc_auc is undefined" in why_unranked(board)


SVM = {"models": {"svm": {"tune": {"C": [0.1, 1.0, 10.0]}}}, "validation": {"folds": 3}}
RESAMPLERS = ["none", "class_weight", "smote"]


def test_an_svm_is_tuned_alike_whether_or_not_its_inner_fits_are_calibrated(study):
    table, found = frame(*patients(90, minority=0.3)), []
    for calibration in ("none", ["none", "sigmoid"]):
        study.run(table, matrix={"resampler": RESAMPLERS, "calibration": calibration}, **SVM)
        found.append(
            [
                study.view(view, calibration="none").sort("config", *order)[column]
                for view, order, column in (
                    ("candidates", ["fold", "params"], "inner_score"),
                    ("predictions", ["row_id"], "probability"),
                )
            ]
        )
        scores = study.view("part_scores", config="smote + svm")
        known = set(scores.drop_nulls("validation_score")["metric"])
        assert "roc_auc" in known and ("brier" in known) == (calibration != "none")
    for uncalibrated, calibrated in zip(*found, strict=True):
        assert len(calibrated) and list(uncalibrated) == pytest.approx(list(calibrated), abs=1e-12)
