"""A sigmoid recalibration keeps the order of two-class risks, and its coefficients are shown."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import rankdata

import bench
from bench.decide.calibration import Sigmoid
from tests.study import frame


@pytest.mark.parametrize("seed", range(20))
def test_a_sigmoid_neither_makes_nor_breaks_a_tie(seed):
    random = np.random.default_rng(seed)
    positive = random.random(400) < 0.3
    signal, steepness = random.choice([-1, 1, 20]), random.choice([0.01, 1, 60])
    risks = expit(steepness * (signal * (positive - 0.5) + random.normal(size=400)).round(1))
    risks[[0, 1, 200, 201]] = 0, 1, 0, 1
    risks[202:204] = 0.3, 0.1 + 0.2
    sigmoid = Sigmoid.learn(risks[:200], positive[:200], np.ones(200))
    calibrated = sigmoid(risks[200:])
    assert rankdata(calibrated).tolist() == rankdata(risks[200:]).tolist()
    plain = expit(sigmoid.intercept + sigmoid.slope * logit(risks[200:].clip(*sigmoid.limits)))
    assert calibrated == pytest.approx(plain, abs=1e-9)
    assert calibrated.min() >= 0 and calibrated.max() <= 1


def test_the_view_the_report_and_the_card_give_the_intercept_and_slope(tmp_path):
    random = np.random.default_rng(6)
    logits = random.normal(-1, 1, 400)
    y, risks = (random.random(400) < expit(logits)).astype(int), expit(1.5 + 1.3 * logits)
    suite = {
        "datasets": {"d": {"data": frame(risks[:, None], y), "target": "y"}},
        "models": {"theirs": {"use": "score", "column": "x0"}},
        "matrix": {"model": "theirs", "calibration": ["none", "sigmoid"]},
    }
    run = bench.run(suite, warehouse=tmp_path / "w.duckdb", jobs=1, progress=False)

    def platts(rows):
        cases, others = y[rows].sum(), (1 - y[rows]).sum()
        targets = np.where(y[rows], (cases + 1) / (cases + 2), 1 / (others + 2))
        columns = sm.add_constant(logit(risks[rows]))
        return sm.GLM(targets, columns, sm.families.Binomial()).fit().params

    folds = bench.open(tmp_path / "w.duckdb").sql("FROM splits ORDER BY row_id")["fold"].to_numpy()
    expected = np.array([platts(folds != fold) for fold in range(5)])
    stored = (
        bench.open(tmp_path / "w.duckdb")
        .sql("SELECT intercept, slope FROM recalibrations ORDER BY fold")
        .to_numpy()
    )
    assert stored == pytest.approx(expected, abs=1e-6)
    card = run.export(config="theirs + sigmoid", jobs=1, progress=False).card
    assert "| {:.6g} | {:.6g} |".format(*platts(folds >= 0)) in card
    run.report(tmp_path / "report")
    supplement = (tmp_path / "report" / "supplement.md").read_text(encoding="utf-8")
    assert f"| {np.median(expected[:, 1]):.3f} (" in supplement
