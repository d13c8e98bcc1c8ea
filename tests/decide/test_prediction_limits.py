"""Prediction limits follow the spread and the skew, and stop at 0 for an outcome that does."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import bench
from bench.decide.conformal import learn_limits
from bench.decide.inner import OutOfFold
from bench.outcomes import Continuous
from tests.study import frame

QUIET = {"jobs": 1, "progress": False}


def limits_of(predicted, y, weights=None, floor=None):
    outcome = Continuous(y, ("y",), weights)
    return learn_limits(OutOfFold(outcome, np.arange(len(y)) % 4, predicted[:, None]), floor)


def stays(rows, seed=0):
    random = np.random.default_rng(seed)
    values = np.column_stack([random.normal(size=rows).round(3), random.random(rows) < 0.25])
    return values, np.exp(1 + values @ [0.7, 0.8] + 0.5 * random.normal(size=rows)).round(3)


def test_limits_approach_the_true_quantiles_of_skewed_errors_that_grow():
    random = np.random.default_rng(0)
    predicted = random.uniform(2, 20, 40_000)
    limits = limits_of(predicted, predicted * np.exp(0.5 * random.normal(size=40_000)))
    at = np.array([4.0, 10, 18])
    assert limits(at) == pytest.approx(np.outer(at, np.exp([-0.98, 0.98])), rel=0.1)


def test_the_highest_of_skewed_predictions_are_covered_too():
    random = np.random.default_rng(0)
    predicted = np.exp(random.normal(size=40_000))
    y = predicted * random.exponential(size=40_000)
    top = predicted > np.quantile(predicted, 0.99)
    low, high = limits_of(predicted[::2], y[::2])(predicted[top]).T
    assert ((low <= y[top]) & (y[top] <= high)).mean() > 0.9


def test_limits_are_those_of_the_weighted_population():
    random = np.random.default_rng(0)
    predicted, errors = random.normal(size=(2, 40_000))
    # Errors were sampled with an SD of 2, and the weights restore an SD of 1.
    limits = limits_of(predicted, predicted + 2 * errors, np.exp(-1.5 * errors**2))
    assert limits(np.zeros(1))[0] == pytest.approx([-1.96, 1.96], abs=0.15)


@pytest.mark.parametrize("rows", [19, 39, 60, 200])
def test_few_rows_or_tied_predictions_still_cover_95_percent(rows):
    random, covered = np.random.default_rng(rows), []
    for _ in range(200):
        predicted = random.choice([1.0, 2, 8], rows + 500, p=[0.7, 0.28, 0.02])
        y = predicted * random.exponential(size=rows + 500)
        low, high = limits_of(predicted[:rows], y[:rows])(predicted[rows:]).T
        assert (low <= predicted[rows:]).all() and (predicted[rows:] <= high).all()
        covered.append(((low <= y[rows:]) & (y[rows:] <= high)).mean())
    assert 0.94 < np.mean(covered) < 0.975


def test_too_few_rows_give_no_limits_and_exact_predictions_give_no_width():
    y = np.arange(100.0)
    assert limits_of(y[:18], y[:18] + 1) is None
    assert limits_of(y, y)(y[:1] + 3).tolist() == [[3, 3]]


def test_an_outcome_without_negative_values_is_clipped_everywhere_and_says_so(tmp_path):
    values, y = stays(600)
    dataset = {"target": "y", "outcome": "continuous", "subgroups": {"emergency": "x1 = 1"}}
    suite = {
        "datasets": {
            "stay": {"data": frame(values, y), **dataset},
            "change": {"data": frame(values, y - 1), **dataset},
        },
        "matrix": {"model": "linear"},
        "explain": {"methods": ["shap"], "sample": 30},
    }
    run = bench.run(suite, warehouse=tmp_path / "w.duckdb", **QUIET)
    stay, change = (
        run.predictions.filter(config="linear", dataset=name).sort("row_id")
        for name in ("stay", "change")
    )
    plain = cross_val_predict(LinearRegression(), values, y, cv=PredefinedSplit(stay["fold"]))
    assert plain.min() < -1 and stay["predicted_value"].to_numpy() == pytest.approx(plain.clip(0))
    assert stay["prediction_low"].min() == 0 and change["predicted_value"].min() < -2
    assert set(bench.open(tmp_path / "w.duckdb").sql("FROM explanations")["status"]) == {"complete"}

    emergencies = stay.filter(values[:, 1] == 1)
    covered = pl.col("actual_value").is_between("prediction_low", "prediction_high").mean()
    width = (pl.col("prediction_high") - pl.col("prediction_low")).mean()
    found = (
        bench.open(tmp_path / "w.duckdb")
        .sql("FROM subgroup_prediction_intervals")
        .filter(dataset="stay")
    )
    assert found["subgroup"].to_list() == ["emergency"] and found["coverage"][0] > 0.9
    assert found.select("coverage", "width").row(0) == pytest.approx(
        emergencies.select(covered, width).row(0)
    )

    said = "A negative result is set to 0"
    model = run.export(config="linear", dataset="stay", **QUIET)
    assert said in model.card and "Add for the upper limit" in model.card
    assert said not in run.export(config="linear", dataset="change", **QUIET).card
    new, observed = stays(4000, seed=1)
    (low, high), predicted = model.predict_interval(new).T, model.predict(new)
    assert predicted == pytest.approx(LinearRegression().fit(values, y).predict(new).clip(0))
    longest = predicted > np.quantile(predicted, 0.8)
    assert low.min() == 0 and ((low <= observed) & (observed <= high))[longest].mean() > 0.9
