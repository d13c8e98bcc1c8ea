"""Greedy ensemble selection."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bench
from bench.decide import greedy
from bench.decide.decider import Decider
from bench.decide.phases import fit_inner
from bench.decide.stacking import cross_fitting_folds
from bench.runner import Options, planned
from bench.suite.load import load_suite
from tests.steps.fits import inputs_of
from tests.study import frame, patients

SUITE = {
    "matrix": {"model": ["logistic", "knn", "best"]},
    "models": {
        "logistic": {"tune": {"C": [0.01, 0.1, 10.0]}},
        "knn": {"tune": {"n_neighbors": [1, 9, 25, 5000]}},
    },
    "ensembles": {"best": {"kind": "greedy"}},
}


@pytest.mark.parametrize("seed", range(5))
def test_selection_equals_a_plain_loop(seed):
    random = np.random.default_rng(seed)
    errors, most = random.normal(size=(12, 40, 2)) + random.normal(size=(40, 2)), 2 + seed

    def loss(chosen):
        return np.square(errors[chosen].mean(axis=0)).mean()

    chosen = sorted(range(12), key=lambda k: loss([k]))[: min(greedy._FIRST, most)]
    for _ in range(greedy._STEPS):
        allowed = range(12) if len({*chosen}) < most else {*chosen}
        chosen.append(min(allowed, key=lambda k: loss([*chosen, k])))
    assert greedy.selection_counts(errors, most).tolist() == [*map(chosen.count, range(12))]


def test_it_predicts_the_weighted_mean_of_the_members_that_it_lists(study):
    values, labels = patients()
    study.run(
        frame(values, labels), **SUITE, explain={"configs": "best", "methods": "shap", "sample": 3}
    )
    test, expected = study.folds() == 0, 0
    members = study.view("ensemble_members", config="best", fold=0)
    for name, weight, params in members["member", "weight", "params"].rows():
        model = LogisticRegression if name.startswith("logistic #") else KNeighborsClassifier
        steps = make_pipeline(StandardScaler(), model(**json.loads(params)))
        expected += weight * steps.fit(values[~test], labels[~test]).predict_proba(values[test])
    assert members["member"].n_unique() == members.height > 2
    assert study.risks("best")[test] == pytest.approx(expected[:, 1], abs=1e-12)
    assert study.view("explanation_failures").is_empty() and study.view("attributions").height

    saved = study.folder / "best.joblib"
    assert study.command("export", "suite.toml", "--config", "best", "--out", saved).returncode == 0
    assert "Share of the vote" in bench.load_model(saved).card


@pytest.mark.parametrize("design", [{}, {"kind": "holdout", "validation": 0.3}])
def test_an_inner_folds_labels_do_not_reach_its_own_predictions(study, design):
    (study.folder / "noise.py").write_text(NOISE)  # It ignores labels, so only selection sees them.
    suite = study.write(
        validation=design,
        matrix={"model": "best"},
        models={"noise": {"use": "noise:Noise", "tune": {"draw": [*range(8)]}}},
        ensembles={"best": {"kind": "greedy", "members": "noise", "top": 4}},
    )
    with planned(load_suite(suite), Options(study.warehouse, 1)) as (plan, executor):
        (board,) = plan.boards
        config, part = board.configs[1], board.parts[0]

        def decide(labels):
            inputs = inputs_of(board.inputs.values, labels)
            decider = Decider(replace(board, inputs=inputs, parts=[part]), executor.store)
            fit_inner([decider], executor)
            return decider.decide(config, part), decider.inner(config, part)

        labels = board.inputs.outcome.y.copy()
        before, inner = decide(labels)
        fold = cross_fitting_folds(board, inner)[0]
        labels[inner.rows[fold]] ^= 1
        after, _ = decide(labels)
    assert len(before.members) <= 4
    assert np.array_equal(before.inner.outputs[fold], after.inner.outputs[fold])
    assert not np.array_equal(before.inner.outputs, after.inner.outputs)


def test_a_stored_run_imports_no_scikit_learn_or_scipy(study):
    ranged = {"tune": {"C": {"low": 0.1, "high": 9}}, "trials": 3}
    sections = {**SUITE, "models": {"logistic": ranged, "knn": {"tune": "auto"}}}
    study.run(**sections)
    program = (
        "import bench, sys; run = bench.run('suite.toml');"
        "print(run.fits_computed, *{'sklearn', 'scipy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=study.folder).split() == [
        b"0"
    ]


NOISE = """
import numpy as np

class Noise:
    def __init__(self, draw=0):
        self.draw = draw

    def fit(self, rows, labels):
        return self

    def predict_proba(self, rows):
        risks = 0.5 + 0.2 * np.sin(1000 * (self.draw + 1) * rows[:, 3])
        return np.column_stack([1 - risks, risks])
"""
