"""Exported models of a time to event, of a measurement, and under sampling weights."""

import io

import numpy as np
import polars as pl
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from statsmodels.duration.hazard_regression import PHReg

import bench
from bench.cli.main import main
from bench.decide.conformal import learn_limits
from bench.decide.inner import OutOfFold
from bench.outcomes import Continuous
from tests.study import followed, frame

X, DAYS, STATUS = followed(200)
Y = 50 + 5 * X[:, 0] + np.random.default_rng(1).normal(size=200)
NEW = frame(*followed(30, seed=1)[::2]).drop("y")
TIMED = {"follow_up": "days", "horizon": [9, 4.5]}
QUIET = {"jobs": 1, "progress": False}


@pytest.fixture
def export(tmp_path):
    def export(data, keys, model, **sections):
        suite = {"datasets": {"d": {"data": data, "target": "y", **keys}}, **sections}
        run = bench.run(
            {**suite, "matrix": {"model": model}}, warehouse=tmp_path / "w.duckdb", **QUIET
        )
        run.export(tmp_path / "m.joblib", model, **QUIET)
        return run, bench.load_model(tmp_path / "m.joblib")

    return export


@pytest.fixture
def predict(tmp_path, capsys):
    def predict(rows):
        rows.write_csv(tmp_path / "new.csv")
        assert main(["predict", str(tmp_path / "m.joblib"), str(tmp_path / "new.csv")]) == 0
        return pl.read_csv(io.StringIO(capsys.readouterr().out))

    return predict


def test_a_regressor_is_scikit_learns_weighted_refit(export):
    weights = np.arange(200) % 7 + 0.5
    _, model = export(frame(X, Y, w=weights), {"outcome": "continuous", "weight": "w"}, "linear")
    plain, new = LinearRegression().fit(X, Y, weights), NEW.to_numpy()
    assert model.predict(NEW) == pytest.approx(plain.predict(new))
    assert model.score(X, Y) == pytest.approx(plain.score(X, Y))
    assert get_scorer("neg_mean_absolute_error")(model, X, Y) < 0
    assert is_regressor(model) and not hasattr(model, "predict_proba")
    assert 'weighted by "w"' in model.card and "class" not in model.card


def test_limits_are_learnt_from_the_folds_errors(export, predict):
    run, model = export(frame(X, Y), {"outcome": "continuous"}, "linear")
    folds = PredefinedSplit(run.predictions.filter(config="linear").sort("row_id")["fold"])
    plain = cross_val_predict(LinearRegression(), X, Y, cv=folds)
    limits = learn_limits(OutOfFold(Continuous(Y, ("y",)), folds.test_fold, plain[:, None]), 0)
    expected = np.column_stack([model.predict(NEW), limits(model.predict(NEW))])
    assert np.diff(expected[:, 1:]).mean() == pytest.approx(2 * 1.96, rel=0.25)
    assert model.predict_interval(NEW) == pytest.approx(expected[:, 1:])
    rows = predict(NEW.with_columns(NEW["x0"].cast(str).scatter(0, "?!")))
    given = rows.select("predicted_value", "prediction_low", "prediction_high").to_numpy()
    assert given[1:] == pytest.approx(expected[1:])
    assert np.isnan(given[0]).all() and rows["reason"][0] == "x0 is not a number"


def test_a_survival_model_gives_coxs_risks_by_each_horizon(export, predict):
    _, model = export(frame(X, STATUS, days=DAYS), TIMED, "cox")
    hazards = NEW.to_numpy() @ PHReg(DAYS, X, STATUS, ties="efron").fit().params
    risks = model.predict_risks(NEW)
    assert np.ptp(np.log(-np.log1p(-risks)) - hazards[:, None], axis=0) == pytest.approx(
        0, abs=1e-4
    )
    assert (risks[:, 0] > risks[:, 1]).all() and model.horizons_.tolist() == [9, 4.5]
    assert model.predict(NEW).tolist() == risks[:, 0].tolist()
    given = predict(NEW).select("probability", "probability_9", "probability_4.5")
    assert given.to_numpy() == pytest.approx(risks[:, [0, 0, 1]])
    assert not is_classifier(model) and not is_regressor(model)
    assert "by 4.5" in model.card and "class" not in model.card

    time, risk = DAYS + np.arange(200) / 1000, model.predict(X)
    pairs = (time[:, None] < time) & (STATUS[:, None] == 1)
    concordance = (risk[:, None] > risk)[pairs].mean()
    structured = np.array(list(zip(STATUS, time, strict=True)), [("e", bool), ("t", float)])
    for y in (np.column_stack([time, STATUS]), structured):
        assert model.score(X, y) == pytest.approx(concordance)
    with pytest.raises(bench.BenchError, match="two columns"):
        model.score(X, STATUS)


def test_an_existing_score_has_a_risk_by_the_first_horizon_alone(export):
    score = {"use": "score", "equation": "1 / (1 + exp(-x0))", "scale": "risk"}
    _, model = export(frame(X, STATUS, days=DAYS), TIMED, "old", models={"old": score})
    risks = model.predict_risks(NEW)
    assert risks[:, 0] == pytest.approx(1 / (1 + np.exp(-NEW["x0"].to_numpy())))
    assert np.isnan(risks[:, 1]).all()
