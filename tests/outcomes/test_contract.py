"""What every outcome must do. A new kind adds its examples and a plain estimator here."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, LogisticRegression

from bench.engine.fitting import refit
from bench.errors import UnusableFit
from bench.outcomes import Classes, Continuous, Outcome, TimeToEvent
from bench.plan.parts import RowSet
from bench.steps.inputs import Inputs
from bench.suite.schema import AXES
from bench.warehouse.schema import definitions
from tests.steps.fits import pipeline
from tests.study import followed, patients


def classes(count):
    values, labels = patients(classes=count)
    plain = LogisticRegression().fit(values, labels).predict_proba(values)
    return values, Classes(labels, tuple("abcd"[:count])), "logistic", plain


def continuous():
    values, labels = patients()
    y = values[:, 0].round() + labels
    return (
        values,
        Continuous(y, ("y",)),
        "linear",
        LinearRegression().fit(values, y).predict(values)[:, None],
    )


def time_to_event():
    values, time, status = followed()
    time = time - np.random.default_rng(0).random(len(time))
    outcome = TimeToEvent.of(time, status, [6], "01")
    ratios = np.exp(values @ sm.PHReg(time, values, status).fit().params)
    steps = status / [ratios[time >= each].sum() for each in time]
    baseline = [steps[time <= each].sum() for each in outcome.times]
    return values, outcome, "cox", -np.expm1(-np.outer(ratios, baseline))


EXAMPLES = {
    "two classes": classes(2),
    "four classes": classes(4),
    "continuous": continuous(),
    "time to event": time_to_event(),
}
each_outcome = pytest.mark.parametrize(
    ("values", "outcome", "model", "plain"), EXAMPLES.values(), ids=EXAMPLES
)


def predicted(values, outcome, model, rows=None):
    rows = RowSet.of(np.arange(len(values)) if rows is None else rows, len(values))
    return refit(Inputs.of(values, outcome, 42), rows, pipeline(model, task=outcome.task)).predict(
        values
    )


def test_every_kind_of_outcome_has_an_example():
    assert {type(example[1]) for example in EXAMPLES.values()} == {*Outcome.__subclasses__()}


@each_outcome
def test_a_prediction_is_rows_by_outputs_and_equals_the_plain_estimators(
    values, outcome, model, plain
):
    assert plain.shape == outcome.perfect.shape == (len(outcome), len(outcome.outputs))
    assert predicted(values, outcome, model) == pytest.approx(plain)
    assert outcome.readout().free == outcome.free and outcome.outputs[outcome.free]


@each_outcome
def test_the_baseline_ignores_the_features_and_nothing_beats_perfect_predictions(
    values, outcome, model, plain
):
    baseline = predicted(values, outcome, "baseline")
    assert not np.ptp(baseline, axis=0).any()
    sample = outcome.sample(np.array([outcome.perfect, plain, baseline]))
    for metric in outcome.metrics.values():
        if metric.shown != "nowhere" and metric.best in ("highest", "lowest"):
            best, *others = metric.sign * metric.score(sample)[:, 0]
            assert best >= np.nanmax(others) - 1e-6, metric.name


@each_outcome
def test_rows_can_be_taken_and_the_key_follows_them(values, outcome, model, plain):
    rows = np.random.default_rng(0).permutation(len(outcome))
    assert np.array_equal(outcome[rows].strata, outcome.strata[rows])
    assert outcome[rows].key != outcome.key == outcome[rows][np.argsort(rows)].key
    assert pickle.loads(pickle.dumps(outcome)).key == outcome.key
    assert all(outcome.stratum_name(each) for each in np.unique(outcome.strata))
    assert outcome.summary() and not any(outcome.refuses(axis) for axis in AXES[:3])


@each_outcome
def test_rows_of_one_outcome_cannot_be_trained_on(values, outcome, model, plain):
    assert outcome.varies and not outcome[np.zeros(5, int)].varies
    with pytest.raises(UnusableFit):
        predicted(
            values,
            outcome,
            model,
            np.flatnonzero((outcome.perfect == outcome.perfect[0]).all(axis=1)),
        )


@each_outcome
def test_the_warehouse_has_the_columns_that_it_stores(values, outcome, model, plain):
    stored = {
        "_datasets": outcome.dataset_columns(),
        "_rows": outcome.row_columns(),
        "_predictions": outcome.row_columns(plain, plain.argmax(axis=1)),
    }
    for table, columns in stored.items():
        assert columns and all(f" {name} " in definitions()[table].body for name in columns)


def test_a_class_that_the_training_rows_lack_gets_no_probability():
    values, outcome, model, _ = EXAMPLES["four classes"]
    given = predicted(values, outcome, model, np.flatnonzero(outcome.y != 1))
    assert not given[:, 1].any() and given.sum(axis=1) == pytest.approx(1)
