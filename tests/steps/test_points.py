"""The points score finds a known score, keeps its limits, and gives calibrated risks."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from bench.engine.fitting import refit
from bench.metrics.logistic import expit, logit
from bench.outcomes import TimeToEvent
from bench.plan.parts import RowSet
from bench.steps.inputs import Inputs
from bench.steps.points import score as module
from bench.steps.points.candidates import roundest
from bench.steps.points.score import Points
from bench.steps.points.search import Search
from tests.steps.fits import inputs_of, pipeline
from tests.study import followed, true_risks


def cohort(rows, seed=0, noise=3, level=-2.5):
    """Age of 65 or more earns 2 points, a pressure under 100 earns 1, and a flag 3."""
    random = np.random.default_rng(seed)
    age, pressure = random.integers(30, 91, rows), random.normal(115, 20, rows).round()
    flag = random.random(rows) < 0.3
    totals = 2 * (age >= 65) + (pressure < 100) + 3 * flag
    labels = (random.random(rows) < expit(level + 0.6 * totals)).astype(int)
    return np.column_stack([age, pressure, flag, random.normal(size=(rows, noise))]), labels, totals


def linear(rows, features, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, features))
    logits = values @ (random.normal(size=features) * 1.5 / features**0.5) - 1
    return values, (random.random(rows) < expit(logits)).astype(int)


def on_all_rows(inputs, task="classification"):
    rows = RowSet.of(np.arange(len(inputs.outcome)), len(inputs.outcome))
    return refit(inputs, rows, pipeline("points", task=task))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(58, 66, 60), (61, 67, 65), (0, 1, 1), (-3, 8, 0), (0.27, 0.33, 0.3), (-1.7, -1.2, -1.5),
     (143_000, 171_000, 150_000), (1.1e-9, 1.3e-9, 1.2e-9), (50, 51, 51)],
)  # fmt: skip
def test_a_cutoff_is_the_roundest_number_in_its_range(low, high, expected):
    assert roundest(low, high) == expected


def test_a_known_score_is_found_with_its_cutoffs_and_points():
    values, labels, totals = cohort(15_000)
    score = Points().fit(values, labels)
    items = [(item.columns[0], item.cutoff, item.points) for item in score.items]
    assert items == [(0, 65, 2), (1, 100, -1), (2, 1, 3)]
    assert (score.totals(values) == totals).all()
    plain = LogisticRegression(C=np.inf).fit(totals[:, None], labels)
    expected = plain.intercept_[0], plain.coef_[0, 0]
    assert (score.intercept, score.slope) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("seed", range(6))
def test_a_score_keeps_its_limits_and_starts_at_zero(seed):
    values, labels = linear(300, 2 + 3 * seed, seed)
    limits = {"max_items": 3 + seed, "max_points": 1 + seed}
    score = Points(**limits).fit(values, labels)
    assert 0 < len(score.items) <= limits["max_items"] and score.slope > 0
    lowest = score.offset
    for column in {item.columns[0] for item in score.items}:
        bands = np.cumsum([0, *(item.points for item in score.items if item.columns[0] == column)])
        assert np.ptp(bands) <= limits["max_points"]
        lowest += bands.min()
    assert lowest == 0 and score.totals(values).dtype.kind == "i"


def test_one_point_for_each_feature_still_splits_a_strong_one():
    values, labels = linear(2000, 1, seed=3)
    assert len(Points().fit(values, labels).items) > 3
    assert [abs(item.points) for item in Points(max_points=1).fit(values, labels).items] == [1]


def test_the_search_comes_close_to_the_best_of_all_subsets():
    for seed in range(10):
        random = np.random.default_rng(seed)
        met = random.normal(size=(10, 400)) + random.normal(size=400) > 0
        scores = random.normal(size=10) @ met
        both = np.cov(np.vstack([met, scores / scores.std(ddof=1)]))
        search = Search(both[:-1, :-1], both[-1, :-1], np.arange(10), np.zeros(10, bool))
        fits = (np.vstack([np.ones(400), met[[*each]]]).T for each in combinations(range(10), 3))
        best = 1 - min(np.linalg.lstsq(x, scores)[1][0] for x in fits) / 400 / scores.var()
        assert np.corrcoef(search.points(3, 9) @ met, scores)[0, 1] ** 2 > 0.95 * best


def test_risks_are_calibrated_in_new_patients_and_beat_splitting_at_the_medians():
    slopes, gains = [], []
    for seed in range(12):
        values, labels = linear(3300, 6, seed)
        old, new = slice(300), slice(300, None)
        risks = Points().fit(values[old], labels[old]).predict_proba(values[new])[:, 1]
        split = LogisticRegression().fit(values[old] > 0, labels[old])
        plain = split.decision_function(values[new] > 0)
        slopes.append(LogisticRegression(C=np.inf).fit(logit(risks)[:, None], labels[new]).coef_)
        gains.append(roc_auc_score(labels[new], risks) - roc_auc_score(labels[new], plain))
    assert np.mean(slopes) == pytest.approx(1, abs=0.1) and np.mean(gains) > 0


def test_thousands_of_useless_features_earn_no_points_and_hide_no_useful_one():
    values, labels, _ = cohort(500, noise=2000)
    assert not Points().fit(values[:, 3:], labels).items
    assert 2 in {item.columns[0] for item in Points().fit(values, labels).items}


def test_weights_choose_the_items_and_set_the_mean_risk():
    values, labels, _ = cohort(2000)
    labels[1000:] = values[1000:, 3] > 0  # Rows that hardly count.
    weights = np.where(np.arange(2000) < 1000, 1 + labels, 1e-3)
    score, scaled = (Points(max_items=2).fit(values, labels, k * weights) for k in (1, 50))
    assert [item.columns[0] for item in score.items] == [0, 2]
    risks = score.predict_proba(values)[:, 1]
    assert weights @ risks == pytest.approx(weights @ labels)
    assert scaled.predict_proba(values)[:, 1] == pytest.approx(risks)


def test_a_long_table_is_sampled_without_losing_a_rare_outcome(monkeypatch):
    values, labels, totals = cohort(30_000, level=-6)
    monkeypatch.setattr(module, "MAX_SEARCH_ROWS", 2000)
    risks = Points().fit(values, labels).predict_proba(values)[:, 1]
    assert labels.mean() < 0.02 and risks.mean() == pytest.approx(labels.mean())
    assert roc_auc_score(labels, risks) > roc_auc_score(labels, totals) - 0.01


def test_a_power_of_ten_in_a_unit_only_moves_the_decimal_point():
    values, labels, _ = cohort(400)
    plain, moved = (Points().fit(values * 1000.0**k, labels) for k in (0, 1))
    assert [1000 * x.cutoff for x in plain.items] == pytest.approx([x.cutoff for x in moved.items])
    assert (plain.totals(values) == moved.totals(1000 * values)).all()


def test_separation_gives_finite_risks_and_constant_features_the_overall_risk():
    values, _, _ = cohort(200)
    labels = values[:, 2].astype(int)
    risks = Points().fit(values, labels).predict_proba(values)[:, 1]
    assert roc_auc_score(labels, risks) == 1 and 0 < risks.min() < risks.max() < 1
    flat = Points().fit(0 * values, labels).predict_proba(values)[:, 1]
    assert flat == pytest.approx(labels.mean())


def test_what_few_patients_have_counts_as_the_commonest_level_however_many_visits():
    random = np.random.default_rng(0)
    ward, groups = random.choice(3, 600, p=[0.5, 0.3, 0.2]).astype(float), np.arange(600)
    labels = (random.random(600) < np.where(ward == 0, 0.7, 0.2)).astype(int)
    ward[:60], labels[:60], groups[:60] = 3, 0, np.arange(60) % 4
    values = np.column_stack([ward, ward == 3])
    trained = on_all_rows(
        inputs_of(values, labels, is_category=np.array([1, 0]) > 0, groups=groups)
    )
    rows = np.array([[0, 0], [3, 1], [7, 0], [np.nan, np.nan], [1, 0]])
    *alike, other = trained.predict(rows)[:, 1]
    assert len({*alike}) == 1 and other < alike[0] - 0.2


@pytest.mark.parametrize("competing", [False, True])
def test_a_time_to_event_gets_its_true_risks(competing):
    values, days, status = followed(3000, competing)
    outcome = TimeToEvent.of(days, status, [8, 4], "abc" if competing else "ab")
    risks = on_all_rows(Inputs.of(values, outcome, 0), "survival").predict(values)[:, :2]
    expected = true_risks(values, [8, 4], competing)
    assert np.abs(risks - expected).mean() < 0.06
    assert risks.mean(axis=0) == pytest.approx(expected.mean(axis=0), abs=0.025)
