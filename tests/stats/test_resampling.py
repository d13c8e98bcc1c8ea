"""Whole runs under the bootstrap and with learning curves."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bench
from tests.study import Study, frame, patients

VALUES, LABELS = patients()
SECTIONS = {
    "validation": {"draws": {"kind": "bootstrap", "repeats": 12}},
    "matrix": {"model": ["logistic", "naive_bayes"]},
    "learning_curve": {"shares": [0.5]},
}


def plain_risks(rows):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    return model.fit(VALUES[rows], LABELS[rows]).predict_proba(VALUES)[:, 1]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("draws"))
    study.run(**SECTIONS)
    return study, study.plan(**SECTIONS).boards[0]


@pytest.mark.parametrize(
    ("name", "score"), [("roc_auc", roc_auc_score), ("brier", brier_score_loss)]
)
def test_scores_and_optimism_equal_a_plain_scripts(finished, name, score):
    study, board = finished
    gaps, left_out = [], []
    for part in board.parts:
        risks = plain_risks(drawn := part.outer.train.rows)
        gaps.append(score(LABELS[drawn], risks[drawn]) - score(LABELS, risks))
        left_out.append(score(LABELS[part.rows], risks[part.rows]))
    (row,) = study.view("optimism", metric=name).to_dicts()
    assert row["config"] == "logistic"  # And no other, as it is the only regression.
    assert row["apparent"] == pytest.approx(score(LABELS, plain_risks(slice(None))))
    assert row["corrected"] == pytest.approx(row["apparent"] - np.mean(gaps))
    assert row["out_of_bag"] == pytest.approx(np.mean(left_out))
    assert row["ci_low"] < row["corrected"] < row["ci_high"]


def test_stability_describes_each_patients_risks_out_of_bag(finished):
    study, board = finished
    risks = np.array([plain_risks(part.outer.train.rows) for part in board.parts])
    for draw, part in zip(risks, board.parts, strict=True):
        draw[part.outer.train.rows] = np.nan
    risks = risks[:, (~np.isnan(risks)).sum(axis=0) > 1]
    rows, means = study.view("stability", config="logistic").sort("row_id"), np.nanmean(risks, 0)
    assert np.allclose(rows["mean_probability"], means)
    assert np.allclose(rows["instability"], np.nanmean(np.abs(risks - means), axis=0))
    assert np.allclose(rows["risk_high"], np.nanquantile(risks, 0.975, axis=0))


def test_a_learning_curve_repeats_the_procedure_and_ends_at_the_boards_score(finished):
    study, board = finished
    half, full = study.view("learning_curves", config="logistic", metric="roc_auc").to_dicts()
    parts = board.smaller[0.5].parts
    each = [roc_auc_score(LABELS[p.rows], plain_risks(p.outer.train.rows)[p.rows]) for p in parts]
    assert (half["share"], half["estimate"]) == (0.5, pytest.approx(np.mean(each)))
    assert half["ci_low"] < half["estimate"] < half["ci_high"]
    assert full["estimate"] == study.view("leaderboard", config="logistic")["estimate"].item()
    assert half["gain"] == pytest.approx(full["estimate"] - half["estimate"])
    assert 0 < half["gain_high"] - half["gain_low"] < half["ci_high"] - half["ci_low"]


def test_a_second_run_fits_nothing_and_exports_the_fit_on_all_rows(finished):
    study, _ = finished
    run = bench.run(study.write(**SECTIONS), warehouse=study.warehouse, jobs=1, progress=False)
    assert run.fits_computed == 0
    risks = run.export(config="logistic", jobs=1, progress=False).predict_proba(
        frame(VALUES, LABELS).drop("y")
    )[:, 1]
    assert np.allclose(risks, plain_risks(slice(None)))


def test_on_noise_a_tuned_forest_under_the_bootstrap_and_mice_score_a_half(study):
    values, labels = patients(rows=600, minority=0.5, signal=0)
    values[np.random.default_rng(1).random(values.shape) < 0.3] = np.nan
    forest = {"params": {"n_estimators": 10}, "tune": {"max_depth": [8, 20]}}
    study.run(
        frame(values, labels),
        validation={"draws": {"kind": "bootstrap", "repeats": 6, "inner_folds": 2}},
        matrix={"model": ["random_forest", "logistic"], "imputer": ["median", "mice"]},
        models={"random_forest": forest},
        imputers={"mice": {"params": {"imputations": 2, "rounds": 2}}},
    )
    board = study.view("leaderboard")
    assert len(board) == 5 and (board["estimate"] - 0.5).abs().max() < 0.06
    assert not board["beats_baseline"].any()
    assert study.view("candidates")["inner_score"].mean() < 0.56  # Copies would raise it.


def test_the_pima_model_is_corrected_as_by_rms(study, shared_data):
    zeros = ["Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI"]
    formula = "Glucose + BMI + rcs(Age, [22, 26, 34, 58]) + Pregnancies"
    study.run(
        dataset={"path": str(shared_data / "pima.csv"), "target": "Outcome", "keep": zeros},
        validation={"draws": {"kind": "bootstrap", "repeats": 500}},
        models={"logistic": {"formula": formula}},
    )
    rows = {row["metric"]: row for row in study.view("optimism").to_dicts()}
    assert rows["roc_auc"]["apparent"] == pytest.approx(0.8391, abs=5e-5)
    # Three standard errors of 500 draws, and the rounding of R's figures.
    assert rows["roc_auc"]["corrected"] == pytest.approx(0.834, abs=0.0025)
    assert rows["calibration_slope"]["corrected"] == pytest.approx(0.97, abs=0.017)
    assert rows["brier"]["corrected"] == pytest.approx(0.156, abs=0.0015)
