"""The models of a time to event, against statsmodels and against the truth of a simulation."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression

from bench.engine.fitting import refit
from bench.errors import UnusableFit
from bench.export import names
from bench.outcomes import TimeToEvent
from bench.plan.parts import RowSet
from bench.steps.catalogue import SURVIVAL
from bench.steps.cox import Cox, FineGray
from bench.steps.inputs import Inputs
from bench.steps.predictors import Predictors
from bench.steps.preparation import Prepared
from bench.steps.training import train, train_sizes
from bench.suite.formula import parse_formula
from tests.steps.fits import pipeline
from tests.study import followed, true_risks

pytestmark = pytest.mark.filterwarnings("ignore")
HORIZONS = [6.0, 9.0]
OWN = [name for name, entry in SURVIVAL.items() if entry.adapter in ("hazards", "rates", "leaves")]


def inputs_of(values, time, status, weights=None):
    return Inputs.of(values, TimeToEvent.of(time, status, HORIZONS, "012", weights), 42)


def fitted(inputs, *model, **steps):
    rows = RowSet.of(np.arange(len(inputs.values)), len(inputs.values))
    return refit(inputs, rows, pipeline(*model, task="survival", **steps))


def test_cox_equals_statsmodels_with_ties_and_events_at_time_zero():
    values, time, status = followed(300)
    y = inputs_of(values, time - 1, status).outcome
    assert ((y.follow_up == 0) & (status == 1)).any()
    model = Cox().fit(values, encoded := y.readout().encode(y.y))
    expected = sm.PHReg(time, values, status, ties="efron").fit()
    assert model.slopes == pytest.approx(expected.params)
    assert np.diag(model.covariance(values, encoded, None))[1:] == pytest.approx(expected.bse**2)


def test_fine_gray_equals_cmprsk_with_ties_of_every_kind():
    inputs = inputs_of(*followed(300, competing=True))
    trained, y = fitted(inputs, "fine_gray"), inputs.outcome.readout().encode(inputs.outcome.y)
    model = names.loads(names.dumps(trained)).model.parts[0].model
    errors = np.sqrt(np.diag(model.covariance(inputs.values, y, None)))[1:]
    # From crr() and predict() of cmprsk 2.2.12.
    assert model.slopes == pytest.approx([0.869224076, 0.141824567, -0.124115179, -0.011740523])
    assert errors == pytest.approx([0.091782989, 0.084752168, 0.075729875, 0.079674741])
    risks = trained.predict(inputs.values[:3])[:, 0]
    assert risks == pytest.approx([0.29492646, 0.17496864, 0.15583364])


def test_fine_grays_test_of_proportional_hazards_equals_cox_zph_on_the_expanded_rows():
    values, time, status = followed(300, competing=True)
    outcome = inputs_of(values, time + np.random.default_rng(0).random(300), status).outcome
    rows, y = values[:, :2], outcome.readout().encode(outcome.y)
    tests = FineGray().fit(rows, y).hazard_tests(rows, y, np.array(["a", "b"]))
    assert [chi2 for _, chi2, _ in tests] == pytest.approx([0.56701465, 1.83501299, 2.22038254])


def test_fine_gray_without_competing_events_is_cox():
    inputs = inputs_of(*followed(200))
    cox, fine_gray = (fitted(inputs, name).predict(inputs.values) for name in ("cox", "fine_gray"))
    assert fine_gray == pytest.approx(cox, abs=1e-12)


def test_fine_gray_with_whole_weights_equals_copied_rows_in_groups():
    values, time, status = followed(200, competing=True)
    counts = np.random.default_rng(0).integers(1, 4, 200)
    rows, outcome = np.repeat(np.arange(200), counts), inputs_of(values, time, status).outcome
    y = outcome.readout().encode(outcome.y)
    weighted, copied = (
        FineGray().fit(values, y, counts * 1.0),
        FineGray().fit(values[rows], y[rows]),
    )
    assert weighted.slopes == pytest.approx(copied.slopes)
    assert weighted.covariance(values, y, None, counts * 1.0) == pytest.approx(
        copied.covariance(values[rows], y[rows], rows)
    )


def test_whole_weights_give_the_fit_of_copied_rows():
    values, time, status = followed(200)
    time = time + np.random.default_rng(0).random(200) / 10  # Efron's rule sees copies as ties.
    counts = np.random.default_rng(0).integers(1, 4, 200)
    rows = np.repeat(np.arange(200), counts)
    expected = sm.PHReg(time[rows], values[rows], status[rows], ties="breslow").fit().params
    model = fitted(inputs_of(values, time, status, counts * 100.0), "cox").model
    assert model.coef_ == pytest.approx(expected)


@pytest.mark.parametrize("competing", [False, True])
@pytest.mark.parametrize("model", [*OWN, "logistic"])
def test_a_model_comes_close_to_the_true_risks_and_can_be_saved(model, competing):
    trained = fitted(inputs_of(*followed(1500, competing=competing)), model)
    new = followed(500, seed=1)[0]
    risks, times = trained.predict(new), trained.readout.times
    errors = risks[:, :2] - true_risks(new, HORIZONS, competing)
    assert np.abs(errors.mean(axis=0)).max() < 0.04
    assert np.abs(errors).mean() < (0.035 if model == "cox" else 0.08)
    assert (np.diff(risks[:, np.argsort(times)]) >= 0).all()
    assert np.array_equal(names.loads(names.dumps(trained)).predict(new), risks)
    assert trained.predict(new[:1]) == pytest.approx(risks[:1], abs=1e-12)


@pytest.mark.parametrize("competing", [False, True])
def test_a_forest_that_cannot_split_gives_the_cohorts_curve(competing):
    inputs = inputs_of(*followed(300, competing=competing))
    forest = fitted(inputs, "random_forest", {"min_samples_leaf": 300, "n_estimators": 3})
    steps = inputs.outcome.times[:2]
    assert forest.predict(inputs.values[:1])[0, : len(steps)] == pytest.approx(
        inputs.outcome.typical[:2], abs=0.005
    )


def test_a_classifier_learns_the_status_under_weights_for_censoring():
    inputs = inputs_of(*followed(300))
    happened, weights = inputs.outcome.perfect[:, 0], inputs.outcome.known[:, 0]
    rows = weights > 0
    plain = LogisticRegression().fit(
        inputs.values[rows], happened[rows], weights[rows] / weights[rows].mean()
    )
    expected = plain.predict_proba(inputs.values)[:, 1]
    assert fitted(inputs, "logistic").predict(inputs.values)[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("model", ["random_forest", "xgboost", "lightgbm", "catboost"])
def test_a_smaller_size_equals_a_fit_of_its_own(model):
    inputs = inputs_of(*followed(200, competing=True))
    state = Prepared.of(inputs, np.arange(200))
    small, large = (pipeline(model, {"n_estimators": n}, task="survival").model for n in (4, 9))
    shared = train_sizes(state, large, [4, 9], 42)[0].outputs(state.rows)
    assert shared == pytest.approx(train(state, small, 42).outputs(state.rows), abs=1e-9)


class Ranks:
    """As scikit-survival's estimators that give only a score."""

    def fit(self, rows, y):
        self.fit_ = sm.PHReg(y["time"], rows, y["event"], ties="efron").fit()
        return self

    def predict(self, rows):
        return 100 * rows @ self.fit_.params


class Curves(Ranks):
    def predict_survival_function(self, rows):
        times = np.arange(1.0, 20)
        each = 1 - true_risks(rows, times, competing=False)
        return [SimpleNamespace(x=times, y=free, a=1.0, b=0.0) for free in each]


def test_an_estimator_in_the_style_of_scikit_survival_gives_risks():
    inputs = inputs_of(*followed(300))
    cox, ranks, curves = (fitted(inputs, m).predict(inputs.values) for m in ("cox", Ranks, Curves))
    assert ranks == pytest.approx(cox, abs=1e-6)
    assert curves[:, :2] == pytest.approx(true_risks(inputs.values, HORIZONS, competing=False))


@pytest.mark.parametrize("fault", ["separation", "collinearity"])
def test_without_a_maximum_cox_takes_a_penalty_unless_it_has_a_formula(fault):
    values, time, status = followed(200)
    rare = (status == 0) & (np.arange(200) % 5 == 0)
    values[:, 3] = rare if fault == "separation" else values[:, 2]
    inputs = inputs_of(values, time, status)
    with pytest.warns(UserWarning, match=f"small penalty, because of {fault}"):
        risks = fitted(inputs, "cox").predict(values)
    assert risks == pytest.approx(
        fitted(inputs, "cox", {"alpha": 1}, scaler="standard").predict(values)
    )
    steps = pipeline("cox", task="survival")
    stated = replace(steps.model, predictors=Predictors(formula=parse_formula("x2 + x3")))
    with pytest.raises(UnusableFit, match=fault):
        refit(inputs, RowSet.of(np.arange(200), 200), replace(steps, model=stated))


@pytest.mark.parametrize("selector", ["pearson", "mutual_info", "rfe", "shap"])
def test_a_selector_finds_the_features_that_tell_the_time(selector):
    trained = fitted(inputs_of(*followed(600)), "cox", selector=(selector, {"k": 2}))
    assert trained.transforms[-1].get_support()[0]


@pytest.mark.parametrize("model", ["cox", "lightgbm"])
def test_competing_events_may_all_come_after_the_horizon(model):
    values, time, status = followed(400, competing=True)
    early = (status == 2) & (time <= 9)
    late, without = (np.where(rows, 0, status) for rows in (early, status == 2))
    found, expected = (fitted(inputs_of(values, time, s), model) for s in (late, without))
    assert found.predict(values) == pytest.approx(expected.predict(values))


def test_a_synonym_replaces_a_default():
    inputs = inputs_of(*followed(100))
    first, second = (fitted(inputs, "catboost", {name: 2}) for name in ("depth", "max_depth"))
    assert np.array_equal(first.predict(inputs.values), second.predict(inputs.values))
