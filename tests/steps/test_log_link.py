"""Models of a skewed outcome's mean, with link = "log"."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.linear_model import PoissonRegressor

import bench
from bench.engine.fitting import refit
from bench.errors import FitWarning, SuiteError, UnusableFit
from bench.plan.designs import whole
from bench.steps.catalogue import REGRESSORS
from bench.steps.log_linear import LogLinear
from tests.study import frame

CONTINUOUS = {"outcome": "continuous"}
ABLE = [name for name, entry in REGRESSORS.items() if entry.with_log_link]


def costs(rows=400, seed=0):
    """Features, skewed costs of which a fifth are 0, and their true means."""
    random = np.random.default_rng(seed)
    values = np.column_stack([random.normal(size=(rows, 2)).round(3), random.random(rows) < 0.3])
    means = 900 * np.exp(values @ [0.5, 0, 0.8])
    return values, means * (random.random(rows) < 0.8) * random.gamma(3, 1 / 2.4, rows), means


def predicted(study, values, y, **model):
    models = {"m": {"link": "log", **model}}
    (board,) = study.plan(frame(values, y), dataset=CONTINUOUS, models=models, matrix={}).boards
    pipeline = board.configs[-1].members[0].candidates[0]
    return refit(board.inputs, whole(board).outer.train, pipeline).predict(values)[:, 0]


def test_coefficients_and_standard_errors_equal_statsmodels():
    values, y, _ = costs()
    model, groups = LogLinear().fit(values, y), np.arange(400) // 4
    glm = sm.GLM(y, sm.add_constant(values), sm.families.Poisson())
    theirs = glm.fit(cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False})
    assert model.coefficients == pytest.approx(theirs.params)
    assert model.covariance(values, y, groups) == pytest.approx(theirs.cov_params() * 100 / 99)
    # HC3 is that of the last weighted least-squares step.
    working = np.log(theirs.mu) + (y - theirs.mu) / theirs.mu
    hc3 = sm.WLS(working, glm.exog, theirs.mu).fit(cov_type="HC3")
    assert model.covariance(values, y, None) == pytest.approx(hc3.cov_params())


def test_a_penalty_and_weights_equal_scikit_learns():
    values, y, _ = costs()
    weights = np.random.default_rng(0).uniform(0.5, 2, 400)
    mean = np.average(y, weights=weights)
    theirs = PoissonRegressor(alpha=30 / weights.sum(), tol=1e-10).fit(values, y / mean, weights)
    ours = LogLinear(30).fit(values, y, weights)
    assert ours.predict(values) == pytest.approx(mean * theirs.predict(values))


@pytest.mark.parametrize("use", ABLE)
def test_predictions_estimate_the_mean_in_any_unit(study, use):
    values, y, means = costs()
    params = {"params": {"iterations": 100}} if use == "catboost" else {}
    found, in_thousands = (predicted(study, values, y / k, use=use, **params) for k in (1, 1024))
    assert found.min() > 0
    assert found.mean() == pytest.approx(y.mean(), rel=0.05)
    assert np.corrcoef(found, means)[0, 1] > 0.6
    assert found == pytest.approx(1024 * in_thousands)


def test_a_level_without_any_cost_fails_a_formula_and_otherwise_takes_a_penalty(study):
    values, y, _ = costs()
    y[values[:, 2] == 1] = 0
    with pytest.raises(UnusableFit, match="x2 has a value at which every outcome is 0"):
        predicted(study, values, y, use="linear", formula="x0 + x2")
    with pytest.warns(FitWarning, match="small penalty"):
        assert predicted(study, values, y, use="linear").mean() == pytest.approx(y.mean())


def test_a_run_gives_ratios_of_means_and_prediction_intervals_that_cover(study):
    values, y, _ = costs()
    models = {"stay": {"use": "linear", "link": "log"}}
    suite = study.write(frame(values, y), dataset=CONTINUOUS, models=models, matrix={})
    run = bench.run(suite, warehouse=study.warehouse, jobs=1)
    theirs = sm.GLM(y, sm.add_constant(values), sm.families.Poisson()).fit()
    (flag,) = run.effects.filter(feature="x2").to_dicts()
    assert flag["ratio"] == pytest.approx(np.exp(theirs.params[3]))
    assert flag["ci_low"] < np.exp(0.8) < flag["ci_high"]
    rows = run.predictions.filter(config="stay")
    covered = pl.col("actual_value").is_between("prediction_low", "prediction_high")
    assert rows.select(covered.mean()).item() == pytest.approx(0.96, abs=0.03)
    assert rows["prediction_low"].min() >= 0
    model = run.export(portable=True)
    assert "is exp(L), where L = " in model.card
    assert model.predict(frame(values, y)) == pytest.approx(theirs.mu)


@pytest.mark.parametrize(
    ("model", "shift", "message"),
    [
        ({"use": "linear"}, -200, r'"y" is negative in \d+ rows'),
        ({"use": "random_forest"}, 0, "one of these models: .*lightgbm"),
        ({"use": "lightgbm", "params": {"objective": "gamma"}}, 0, "sets the loss"),
    ],
)
def test_a_log_link_that_cannot_apply_is_refused(study, model, shift, message):
    values, y, _ = costs()
    with pytest.raises(SuiteError, match=message):
        predicted(study, values, y + shift * np.linspace(1, 2, len(y)), **model)
