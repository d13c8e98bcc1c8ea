"""The metrics of a time to event and of a measurement, against plain forms of them."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import metrics as sk
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from bench.metrics import CONTINUOUS, TIME_TO_EVENT, metrics_of
from bench.outcomes import Classes, Continuous, TimeToEvent
from tests.study import followed, true_risks

pytestmark = pytest.mark.filterwarnings("ignore")
HORIZON = 6.5


def cohort(competing, rows=70, weighted=False):
    values, time, status = followed(rows, competing=competing, seed=rows)
    weights = np.random.default_rng(0).integers(1, 4, rows).astype(float) if weighted else None
    outcome = TimeToEvent.of(time, status, [HORIZON], "012", weights)
    hazards = np.exp(values[:, :1].round(1)) * np.array(outcome.times) / 12  # With ties.
    return outcome, -np.expm1(-hazards)


def followed_before(outcome, moment):
    time, status, w = *outcome.y.T, outcome.shares
    chance = 1.0
    for u in np.unique(time[(status == 0) & (time < moment)]):
        lost = w[(time == u) & (status == 0)].sum()
        chance *= 1 - lost / (lost + w[time > u].sum())
    return chance


def at_horizon(outcome, horizon=HORIZON):
    each = [
        (s > 0 or t >= horizon) / followed_before(outcome, min(t, horizon)) for t, s in outcome.y
    ]
    return (outcome.follow_up <= horizon) & (outcome.status == 1), each * outcome.shares


def concordance(outcome, risks, uno):
    (time, status), w, total, agreeing = outcome.y.T, outcome.shares, 0, 0
    chance = [followed_before(outcome, t) if uno else 1 for t in time]
    for i, j in product(np.flatnonzero(status == 1), range(len(time))):
        later = time[j] > time[i] or (time[j] == time[i] and status[j] == 0)
        if (later or status[j] == 2) and not (uno and time[i] > HORIZON):
            weight = w[i] * w[j] / chance[i] / chance[i if later else j]
            total += weight
            agreeing += weight * (np.sign(risks[i] - risks[j]) + 1) / 2
    return agreeing / total


def brier(outcome, outputs, k=0):
    happened, weights = at_horizon(outcome, outcome.times[k])
    return np.average((happened - outputs[:, k]) ** 2, weights=weights)


def references(outcome, outputs):
    (happened, weights), risks = at_horizon(outcome), outputs[:, 0]
    observed, order = np.average(happened, weights=weights), np.argsort(outcome.times)
    curve = [0, *(brier(outcome, outputs, k) for k in order)]
    as_classes = Classes(happened * 1, "01", weights + 1e-12)
    return {
        "roc_auc": sk.roc_auc_score(happened, risks, sample_weight=weights),
        "brier": brier(outcome, outputs),
        "scaled_brier": 1 - brier(outcome, outputs) / observed / (1 - observed),
        "oe_ratio": observed / np.average(risks, weights=outcome.shares),
        "ici": scored(as_classes, np.column_stack([1 - risks, risks]), "ici"),
        "harrell_c": concordance(outcome, risks, uno=False),
        "uno_c": concordance(outcome, risks, uno=True),
        "integrated_brier": np.trapezoid(curve, [0, *sorted(outcome.times)]) / HORIZON,
    }


def scored(outcome, outputs, name):
    return outcome.metrics[name].score(outcome.sample(outputs[None])).item()


@pytest.mark.parametrize(("competing", "weighted"), list(product([False, True], repeat=2)))
def test_each_metric_equals_its_plain_form_with_ties(competing, weighted):
    outcome, outputs = cohort(competing, weighted=weighted)
    expected = references(outcome, outputs)
    assert {*expected, "calibration_slope"} == {*metrics_of(TIME_TO_EVENT)}
    assert {name: scored(outcome, outputs, name) for name in expected} == pytest.approx(expected)


def test_candidates_and_weightings_are_scored_together_as_they_are_alone():
    outcome, outputs = cohort(competing=True)
    random = np.random.default_rng(0)
    each, draws = np.array([outputs, random.permutation(outputs)]), random.exponential(size=(70, 3))
    for name, metric in outcome.metrics.items():
        alone = [[scored(replace(outcome, weights=w), one, name) for w in draws.T] for one in each]
        together = metric.score(outcome.sample(each, weightings=draws))
        assert together == pytest.approx(np.array(alone), abs=1e-5, nan_ok=True), name


@pytest.mark.parametrize("competing", [False, True])
def test_the_cohorts_risk_is_kaplan_and_meiers_or_aalen_and_johansens(competing):
    outcome, _ = cohort(competing, rows=300)
    if competing:
        curve = CumIncidenceRight(outcome.follow_up, outcome.status.astype(int))
        expected = curve.cinc[0][curve.times <= HORIZON][-1]
    else:
        curve = SurvfuncRight(outcome.follow_up, outcome.status)
        expected = 1 - curve.surv_prob[curve.surv_times <= HORIZON][-1]
    assert outcome.typical[0] == pytest.approx(expected)
    assert outcome.response.sum() == pytest.approx(0, abs=1e-9)


def test_the_slope_is_coxs_on_follow_up_up_to_the_horizon():
    outcome, outputs = cohort(competing=False, rows=100)
    x, time = np.log(-np.log1p(-outputs[:, :1])), np.minimum(outcome.follow_up, HORIZON)
    fit = sm.PHReg(time, x, at_horizon(outcome)[0] * 1, ties="efron").fit()
    assert scored(outcome, outputs, "calibration_slope") == pytest.approx(fit.params[0])


def test_true_risks_have_a_slope_of_one_when_times_are_coarse():
    risks = true_risks(followed(20_000)[0], [6], competing=False)
    happened = np.random.default_rng(1).random(20_000) < risks[:, 0]
    outcome = TimeToEvent.of(np.ones(20_000), happened, [1], "01")
    assert scored(outcome, risks, "calibration_slope") == pytest.approx(1, abs=0.05)


def with_influences():
    for competing in (False, True):
        outcome, outputs = cohort(competing, weighted=True)
        # These two take the curve of censoring, or the pseudo-observations, as given.
        names = [
            n
            for n in metrics_of(TIME_TO_EVENT)
            if n != "uno_c" and not (competing and "slope" in n)
        ]
        yield from ((outcome, outputs, name) for name in names if outcome.metrics[name].influence)
    classes = Classes((outcome.status == 1) * 1, "01", outcome.weights)
    for name in ("roc_auc", "calibration_slope"):
        yield classes, np.column_stack([1 - outputs[:, 0], outputs[:, 0]]), name


@pytest.mark.parametrize(("outcome", "outputs", "name"), list(with_influences()))
def test_an_influence_is_the_derivative_by_the_rows_weight(outcome, outputs, name):
    metric, steps = outcome.metrics[name], 1e-4 * np.eye(len(outcome))
    up, down = (
        metric.score(outcome.sample(outputs[None], weightings=1 + s)) for s in (steps, -steps)
    )
    found = metric.influence(outcome.sample(outputs[None]))
    # Efron's ties share one mean weight, which the usual residuals ignore.
    slack = 0.05 * np.abs(found).max() if outcome.times and "slope" in name else 1e-6
    assert found == pytest.approx((up - down) / 2e-4, abs=slack)


def test_a_metric_is_undefined_past_follow_up_and_without_a_risk():
    outcome, outputs = cohort(competing=False)
    short = outcome[(outcome.follow_up < 4) & (outcome.status == 0) | (outcome.follow_up < 2)]
    assert short.why_unusable.startswith("follow-up ends") and not short.can_score("brier")
    outputs[:, 1:] = np.nan
    assert np.isnan(scored(outcome, outputs, "integrated_brier"))
    assert scored(outcome, outputs, "roc_auc") > 0.6


@pytest.mark.parametrize("weights", [None, np.linspace(1, 900, 50)])
def test_the_metrics_of_a_measurement_equal_scikit_learns(weights):
    means = 1e6 + np.random.default_rng(0).normal(size=50)
    y = means + np.random.default_rng(1).normal(size=50)
    expected = {
        "rmse": sk.root_mean_squared_error(y, means, sample_weight=weights),
        "mae": sk.mean_absolute_error(y, means, sample_weight=weights),
        "r2": sk.r2_score(y, means, sample_weight=weights),
        "mean_error": np.average(y - means, weights=weights),
        "calibration_slope": np.polyfit(
            means - 1e6, y, 1, w=None if weights is None else weights**0.5
        )[0],
    }
    outcome = Continuous(y, ("y",), weights)
    found = {name: scored(outcome, means[:, None], name) for name in metrics_of(CONTINUOUS)}
    assert found == pytest.approx(expected)
