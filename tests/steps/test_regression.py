import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from bench.errors import UnusableFit
from bench.steps.regression import Firth, Logistic, Score
from tests.study import patients


@pytest.mark.parametrize("seed", range(5))
def test_coefficients_and_errors_equal_statsmodels_in_any_units(seed):
    rows, y = patients(seed=seed)
    groups, units = np.arange(len(y)) // 3, np.array([1e6, 1e-6, 1, 1, 1, 1])
    ours = Logistic().fit(rows * units, y)
    theirs, back = sm.Logit(y, sm.add_constant(rows)), np.append(1, units)
    plain = theirs.fit(disp=0)
    options = {"groups": groups, "use_correction": False}
    robust = theirs.fit(disp=0, cov_type="cluster", cov_kwds=options)
    assert ours.coefficients * back == pytest.approx(plain.params, abs=1e-8)
    for given, expected in ((None, plain.bse), (groups, robust.bse * np.sqrt(50 / 49))):
        errors = np.sqrt(ours.covariance(rows * units, y, given).diagonal())
        assert errors * back == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("signal", [1, 8])
def test_firth_finds_the_optimum_and_the_limits_of_the_penalised_likelihood(signal):
    rows, y = patients(rows=40, numbers=2, binaries=1, signal=signal)
    columns = sm.add_constant(rows)

    def loss(coefficients):
        logits = columns @ coefficients
        information = (columns.T * expit(logits) * expit(-logits)) @ columns
        return (np.logaddexp(0, logits) - y * logits).sum() - np.linalg.slogdet(information)[1] / 2

    options = {"xatol": 1e-9, "fatol": 1e-13, "maxfev": 9999, "maxiter": 9999}
    best = minimize(loss, np.full(4, 0.1), method="Nelder-Mead", options=options)
    model = Firth().fit(rows, y)
    assert model.coefficients == pytest.approx(best.x, abs=1e-5)
    for limit in model.profile_limits(rows, y)[1]:
        start = np.delete(best.x, 1)
        held = minimize(
            lambda b, at=limit: loss(np.insert(b, 1, at)),
            start,
            method="Nelder-Mead",
            options=options,
        )
        assert 2 * (held.fun - best.fun) == pytest.approx(3.8415, abs=2e-3)


@pytest.mark.parametrize("rows", [30, 300, 20_000])
def test_separation_names_its_term_however_few_rows_show_it(rows):
    values, y = patients(rows=rows, numbers=2, binaries=0, signal=0.3)
    rare = np.arange(rows) == y.argmax()
    for column in (rare, y * 100 + values[:, 0]):
        with pytest.raises(UnusableFit, match=r"separation: .*culprit.*firth"):
            Logistic().fit(np.column_stack([values[:, 1], column]), y, terms=["a", "culprit"])


def test_a_strong_predictor_is_no_separation():
    x = np.random.default_rng(0).normal(size=2000)
    y = (np.random.default_rng(1).random(2000) < expit(30 * x)).astype(int)
    assert 20 < Logistic().fit(x[:, None], y).coefficients[1] < 45


@pytest.mark.parametrize("model", [Logistic, Firth])
def test_collinearity_names_the_terms(model):
    rows, y = patients(numbers=3, binaries=0)
    for column, message in (
        (rows @ [1, 0, 2] + 5, r"d follows from a \+ c"),
        (0 * y, "d has a constant"),
    ):
        with pytest.raises(UnusableFit, match=message):
            model().fit(np.column_stack([rows, column]), y, terms="abcd")


@pytest.mark.parametrize("signal", [-1, 0, 1, 20])
def test_points_keep_their_order_whatever_the_training_rows_say(signal):
    points, y = patients(numbers=1, binaries=0, signal=signal)
    risks = Score("points").fit(points, y).predict_proba(points)[:, 1]
    assert roc_auc_score(y, risks) == roc_auc_score(y, points[:, 0])
    assert risks.mean() == pytest.approx(y.mean(), abs=0.01)
