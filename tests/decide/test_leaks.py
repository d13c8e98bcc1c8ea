"""A row's prediction may depend on training rows and on that row, and on nothing else."""

import numpy as np
import polars as pl
import pytest

from bench.memo import no_memo
from bench.plan.parts import InnerFold, Part, RowSet, Split
from bench.plan.splitting import Splitter
from bench.steps.catalogue import RESAMPLERS
from tests.study import frame, patients

EVERY_DECISION = {
    "matrix": {
        "selector": "best",
        "outliers": "iqr",
        "resampler": "smote",
        "model": ["logistic", "top", "hard", "stack", "greedy"],
        "calibration": ["none", "sigmoid", "isotonic"],
        "threshold": ["default", "youden"],
    },
    "selectors": {"best": {"use": "pearson", "tune": {"k": [2, 5]}}},
    "models": {"logistic": {"tune": {"C": [0.01, 10.0]}}},
    "ensembles": {
        "top": {"kind": "weighted_soft", "members": ["logistic", "knn", "naive_bayes"], "top": 2},
        "hard": {"kind": "weighted_hard", "members": ["logistic", "knn", "naive_bayes"]},
        "stack": {"kind": "stacking", "members": ["logistic", "knn"]},
        "greedy": {"kind": "greedy", "members": ["logistic", "knn", "naive_bayes"]},
    },
}
ROWS = 180
THIRDS = np.arange(ROWS) % 3
DESIGNS = {
    "kfold": ({}, {"fold_column": "part"}, {"part": THIRDS}),
    "inner_folds": ({"inner_folds": 2}, {"fold_column": "part"}, {"part": THIRDS}),
    "sites": ({"kind": "sites"}, {"site": "part"}, {"part": THIRDS}),
    "temporal": ({"kind": "temporal"}, {"time": "day"}, {"day": np.arange(ROWS) // 2}),
    "external": ({"kind": "external"}, {"external": "other.csv"}, {}),
    "holdout": ({"kind": "holdout"}, {}, {}),
    "validation": ({"kind": "holdout", "validation": 0.3}, {}, {}),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_other_test_rows_and_test_labels_change_no_prediction(study, name, monkeypatch):
    design, dataset, columns = DESIGNS[name]
    values, labels = patients(ROWS, minority=0.35)
    values[::9, 0] = np.nan

    def first_part():
        table = frame(values, labels, **columns)
        if name == "external":
            table[140:].write_csv(study.folder / "other.csv")
            table = table[:140]
        study.run(table, dataset=dataset, validation=design, **EVERY_DECISION)
        assert study.view("failures").is_empty()
        return study.view("predictions", fold=0).sort("config", "row_id")

    before = first_part()
    tested = before["row_id"].unique().sort().to_numpy()
    watched, others = tested[:5], tested[5:]
    if design.get("kind") == "holdout":  # A stratified split would move with the labels.
        held = Splitter(labels, None, 42, no_memo).holdout
        assigned = held((0.2, 0.3) if name == "validation" else (0.2,), 0)
        monkeypatch.setattr("bench.plan.splitting.Splitter.holdout", lambda *_: assigned)
    labels[tested] = 1 - labels[tested]
    values[others, :4] = values[others, :4] * 3 + 5
    after = first_part()

    same = pl.col("row_id").is_in(watched.tolist())
    assert before["config"].n_unique() == 31
    assert (before["probability"] != after["probability"]).any()
    assert after.filter(same)["predicted"].equals(before.filter(same)["predicted"])
    expected = before.filter(same)["probability"].to_numpy()
    assert after.filter(same)["probability"].to_numpy() == pytest.approx(expected, abs=1e-12)


def test_imputers_and_formulas_learn_nothing_from_test_rows(study):
    values, labels = patients(90, minority=0.35)
    values[::4, 0] = values[1::7, 1] = np.nan
    sections = {
        "dataset": {"time": "day"},
        "validation": {"kind": "temporal"},
        "matrix": {"imputer": ["knn", "iterative", "mice"], "model": "stated"},
        "models": {"stated": {"use": "firth", "formula": "rcs(x0, 3) + x1 * x2"}},
    }

    def watched():
        study.run(frame(values, labels, day=np.arange(90) // 2), **sections)
        tested = study.view("predictions").filter(pl.col("row_id") < 80).sort("config", "row_id")
        assert tested["config"].n_unique() == 4
        return tested["probability"].to_numpy()

    before = watched()
    labels[72:] = 1 - labels[72:]
    values[80:, :4] = values[80:, :4] * 3 + 5
    assert watched() == pytest.approx(before, abs=1e-12)


def test_the_leak_test_can_fail(study):
    values, labels = patients(ROWS)
    leaky = {"dataset": {"resample_before_split": "smote"}, "matrix": {"model": "knn"}}
    study.run(frame(values, labels), **leaky)
    before, tested = study.risks("knn"), np.flatnonzero(study.folds()[:ROWS] == 0)
    values[tested[10:], :4] += 5
    study.run(frame(values, labels), **leaky)
    assert (study.risks("knn")[tested[:10]] != before[tested[:10]]).any()


def test_a_part_refuses_inner_predictions_that_saw_its_test_rows():
    first, second, test = (RowSet.of(np.arange(k, k + 3), 9) for k in (0, 3, 6))
    outer = Split(RowSet.of(np.arange(6), 9), {"test": test})
    shared = Split(first, {"first": second, "second": test})
    assert Part(0, 0, "", outer, lambda: [InnerFold(shared, "first")]).inner
    for leaky in [InnerFold(shared, "second"), InnerFold.of(test, second)]:
        with pytest.raises(AssertionError, match="test rows"):
            _ = Part(0, 0, "", outer, lambda leaky=leaky: [leaky]).inner


def test_every_resampler_scores_chance_on_shuffled_labels(study):
    table = frame(*patients(600, minority=0.2, signal=0))
    study.run(table, matrix={"resampler": list(RESAMPLERS), "model": "decision_tree"})
    scores = study.view("leaderboard")["estimate"]
    assert len(scores) == len(RESAMPLERS) + 1
    assert (scores - 0.5).abs().max() < 0.08


def test_resampling_before_the_split_claims_skill_on_noise_and_is_marked(study):
    datasets = {
        "honest": {"path": "table.csv", "target": "y"},
        "leaky": {"same_as": "honest", "resample_before_split": "smote"},
    }
    table = frame(*patients(2000, minority=0.12, signal=0))
    study.run(table, datasets=datasets, matrix={"model": "knn"})
    scores = dict(study.view("leaderboard", config="knn").select("leaky", "estimate").rows())
    assert scores[True] > 0.8 and abs(scores[False] - 0.5) < 0.1
    assert study.view("cohort", dataset="leaky")["synthetic"].sum() == 2000 - 2 * 240


def test_selection_among_noise_scores_chance(study):
    table = frame(*patients(60, numbers=2000, binaries=0, minority=0.5, signal=0))
    selectors = ["pearson", "chi2", "rfe", "pca"]
    study.run(table, validation={"repeats": 3}, matrix={"selector": selectors, "model": "logistic"})
    scores = study.view("leaderboard")["estimate"]
    assert len(scores) == 5
    assert (scores - 0.5).abs().max() < 0.2  # Selecting on all rows scores above 0.9.
