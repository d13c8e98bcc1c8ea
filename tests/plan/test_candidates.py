"""What `tune` tries: default search spaces, and draws from ranges."""

import json
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy.stats import qmc

from bench.errors import SuiteError
from bench.memo import no_memo
from bench.plan import candidates
from bench.plan.candidates import TableSize, automatic, searched
from bench.steps.catalogue import MODELS, REGRESSORS, SURVIVAL
from bench.steps.training import takes_weights
from bench.suite.steps import Step
from tests.study import frame, patients

LOG = {"low": 0.01, "high": 100, "log": True}


def drawn(tune, trials=None, seed=1):
    return searched(Step(tune=tune, trials=trials), seed, no_memo)


def test_ranges_follow_a_seeded_sobol_sequence():
    points = qmc.Sobol(2, rng=1).random(8)
    found = drawn({"b": {"low": -1.0, "high": 3}, "a": LOG}, 8)
    assert [each["a"] for each in found] == pytest.approx(10 ** (4 * points[:, 0] - 2), rel=1e-5)
    assert [each["b"] for each in found] == pytest.approx(4 * points[:, 1] - 1, rel=1e-5)
    assert found != drawn({"b": {"low": -1.0, "high": 3}, "a": LOG}, 8, seed=2)


@pytest.mark.parametrize("log", [False, True])
def test_whole_ends_give_each_whole_number_once(log):
    found = [each["k"] for each in drawn({"k": {"low": 2, "high": 9, "log": log}})]
    assert sorted(found) == [*range(2, 10)] and {*map(type, found)} == {int}


@pytest.mark.parametrize("first", [LOG, {"low": 1, "high": 9}, [1, 2, 3, 4, 5, 6, 7]])
def test_more_trials_begin_with_the_earlier_ones(first):
    tune = {"a": first, "b": ["x", [1, 2], "z"]}
    most = drawn(tune, 20)
    assert len({repr(each) for each in most}) == 20
    assert all(drawn(tune, count) == most[:count] for count in (1, 5, 16))


def test_more_trials_compute_only_the_new_fits(study):
    study.run(models={"logistic": {"tune": {"C": LOG}, "trials": 3}})
    again = study.run(models={"logistic": {"tune": {"C": LOG}, "trials": 4}})
    assert 10 <= again.fits_computed <= 15  # Ten inner fits, and any outer one that it wins.
    assert study.view("candidates", fold=0).height == 4


def test_pinned_parameters_leave_the_search_space_and_equal_candidates_merge(monkeypatch):
    settings = [{"depth": depth, "iterations": n} for depth in (2, 4) for n in (10, 20)]
    monkeypatch.setattr(candidates, "default_candidates", lambda *_: settings)
    size = TableSize(100, 5, 2)
    assert automatic("catboost", [], size) == settings
    assert automatic("catboost", ["n_estimators"], size) == [{"depth": 2}, {"depth": 4}]
    assert automatic("catboost", ["depth", "iterations"], size) == [{}]


def test_auto_follows_each_tables_size_and_is_stored_as_a_grid_is(study, monkeypatch):
    def default_candidates(model, rows, columns, task):
        return [{"C": rows, "tol": 0.5}, {"C": 1 / columns, "max_iter": 200}]

    monkeypatch.setattr(candidates, "default_candidates", default_candidates)
    frame(*patients(90, numbers=3)).write_csv(study.folder / "small.csv")
    small = {"path": "small.csv", "target": "y"}
    study.run(
        datasets={"a": small, "b": {**small, "path": "table.csv", "drop": ["x4", "x5"]}},
        matrix={"model": "mine"},
        models={"mine": {"use": "logistic", "tune": "auto", "params": {"tol": 0.001}}},
    )
    for dataset, rows, columns in (("a", 90, 5), ("b", 150, 4)):
        tried = study.view("candidates", dataset=dataset, fold=0).sort("candidate")["params"]
        assert [*map(json.loads, tried)] == [{"C": rows}, {"C": 1 / columns, "max_iter": 200}]
    assert set(study.view("chosen_parameters", parameter="tol")["value"]) == {"0.001"}


@pytest.mark.parametrize(
    ("models", "dataset"),
    [(MODELS, {}), (REGRESSORS, {"outcome": "continuous", "target": "x2"}),
     (SURVIVAL, {"follow_up": "t", "horizon": 5})],
)  # fmt: skip
def test_every_built_in_model_has_a_valid_search_space(study, models, dataset):
    names = [name for name, entry in models.items() if entry.search_space]
    if "horizon" in dataset:  # A classifier needs weights for that outcome.
        kinds = {name: resolve_name(models[name].target) for name in names}
        names = [name for name, kind in kinds.items() if takes_weights(kind)]
    table = frame(*patients(), **({"t": np.arange(150) % 11} if "horizon" in dataset else {}))
    tuned = {name: {"tune": "auto"} for name in names}
    plan = study.plan(table, dataset=dataset, matrix={"model": names}, models=tuned)
    assert [config.name for config in plan.boards[0].runnable] == ["baseline", *names]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"use": "sklearn.svm:SVC", "tune": "auto"}, 'm.tune: "auto" is only for built-in models'),
        ({"tune": "atuo"}, 'm.tune: "atuo" is not allowed. Did you mean "auto"'),
        ({"tune": "auto", "trials": 5}, 'm: "trials" needs ranges or lists'),
        ({"tune": {"C": {"min": 1, "max": 2}}}, "m.tune.C: give a list, or a range such as"),
        ({"tune": {"C": {"low": 2, "high": 1}}}, 'm.tune.C: "low" must be below "high"'),
        ({"tune": {"C": {**LOG, "low": 0}}}, 'm.tune.C: with log = true, "low" must be above 0'),
        ({"tune": {"C": {"low": -2, "high": -1}}}, "m.tune.C: .*must be a float in the range"),
        ({"tune": {"C": LOG}, "trials": 10**9}, "m: it has 1,000,000,000 candidates, and the"),
    ],
)
def test_a_mistake_names_its_key(study, step, message):
    with pytest.raises(SuiteError, match=message):
        study.plan(matrix={"model": "m"}, models={"m": {"use": "logistic", **step}})
