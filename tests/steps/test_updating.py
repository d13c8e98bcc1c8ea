import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_softmax, logit, softmax
from scipy.stats import linregress
from sklearn.linear_model import LogisticRegression

from bench.errors import UnusableFit
from bench.outcomes import Classes, Continuous, TimeToEvent
from bench.steps.updating import apply_update, learn_update
from tests.study import followed, true_risks


def two_classes(seed, weighted=False):
    random = np.random.default_rng(seed)
    risks = expit(random.normal(-1, 1.5, 300))
    y = (random.random(300) < expit(0.5 + 0.7 * logit(risks))).astype(int)
    weights = random.uniform(1, 5, 300) if weighted else None
    return Classes(y, ("no", "yes"), weights), np.column_stack([1 - risks, risks])


@pytest.mark.parametrize("weighted", [False, True])
def test_two_classes_get_the_coefficients_of_plain_logistic_regression(weighted):
    outcome, outputs = two_classes(0, weighted)
    logits = logit(outputs[:, 1:])
    plain = LogisticRegression(C=np.inf, tol=1e-10).fit(logits, outcome.y, outcome.weights)
    update = learn_update(outcome, outputs, with_slope=True)
    assert (*update.intercepts, update.slope) == pytest.approx((*plain.intercept_, *plain.coef_[0]))
    assert apply_update(update, outputs) == pytest.approx(plain.predict_proba(logits))
    shift = brentq(lambda a: outcome.shares @ (outcome.y - expit(a + logits[:, 0])), -5, 5)
    assert learn_update(outcome, outputs, with_slope=False).intercepts == pytest.approx((shift,))


@pytest.mark.parametrize("with_slope", [False, True])
def test_three_classes_get_the_coefficients_that_maximise_the_likelihood(with_slope):
    random = np.random.default_rng(1)
    outputs = softmax(random.normal(size=(300, 3)), axis=1)
    y = (0.6 * np.log(outputs) + [0, 1, -0.5] + random.gumbel(size=(300, 3))).argmax(axis=1)

    def logs(x):
        return log_softmax([0, *x[:2]] + (x[2] if with_slope else 1) * np.log(outputs), axis=1)

    best = minimize(lambda x: -logs(x)[np.arange(300), y].sum(), [0, 0, 1]).x
    update = learn_update(Classes(y, ("a", "b", "c")), outputs, with_slope)
    assert (*update.intercepts, update.slope) == pytest.approx((0, *best), abs=1e-5)
    assert apply_update(update, outputs) == pytest.approx(np.exp(logs(best)), abs=1e-5)


def test_a_continuous_outcome_gets_least_squares():
    random = np.random.default_rng(2)
    predicted = random.normal(10, 2, 80)
    y = 3 + 0.5 * predicted + random.normal(size=80)
    update, line = (
        learn_update(Continuous(y, ("y",)), predicted[:, None], True),
        linregress(predicted, y),
    )
    found = (*update.intercepts, update.slope, update.slope_error)
    assert found == pytest.approx((line.intercept, line.slope, line.stderr))


@pytest.mark.parametrize("competing", [False, True])
@pytest.mark.parametrize("with_slope", [False, True])
def test_an_update_brings_the_mean_risk_to_the_observed_at_every_horizon(competing, with_slope):
    values, times, statuses = followed(3000, competing)
    labels = ("censored", "event", "other")[: 2 + competing]
    outcome = TimeToEvent.of(times, statuses, [10, 4], labels)
    too_low = 1 - (1 - true_risks(values, outcome.times, competing)) ** 0.5  # Half the hazard.
    updated = apply_update(learn_update(outcome, too_low, with_slope), too_low, outcome.times)
    assert np.abs(too_low.mean(axis=0) - outcome.typical)[:2].min() > 0.08
    assert updated.mean(axis=0)[:2] == pytest.approx(outcome.typical[:2], abs=0.03)
    assert (np.diff(updated[:, np.argsort(outcome.times)], axis=1) >= 0).all()


def test_a_time_that_the_model_does_not_predict_changes_nothing_at_the_others():
    values, times, statuses = followed(400)
    alone, both = (TimeToEvent.of(times, statuses, h, ("no", "yes")) for h in ([10], [10, 20]))
    outputs = true_risks(values, both.times, False)
    outputs[:, 1:] = np.nan
    expected = learn_update(alone, true_risks(values, alone.times, False), with_slope=True)
    found = learn_update(both, outputs, with_slope=True)
    assert (found.intercepts[0], found.slope) == (expected.intercepts[0], expected.slope)


def test_a_slope_without_a_maximum_is_a_failure_and_no_number():
    outcome, outputs = two_classes(3)
    with pytest.raises(UnusableFit, match="separate the outcomes perfectly"):
        learn_update(Classes((outputs[:, 1] > 0.3) * 1, outcome.outputs), outputs, with_slope=True)
    with pytest.raises(UnusableFit, match="the same prediction"):
        learn_update(outcome, np.full_like(outputs, 0.5), with_slope=True)
