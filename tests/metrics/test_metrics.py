"""The contract of every metric. A new one fails here until `REFERENCES` has a plain form of it."""

from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from imblearn.metrics import geometric_mean_score
from scipy.special import logit
from sklearn import metrics as sk

from bench.metrics import ALL, BINARY, HEADLINE, METRICS, MULTICLASS, Sample, metrics_of


def of_calls(function, **options):
    return lambda y, p, w: function(y, p.argmax(axis=1), sample_weight=w, **options)


def of_positive_class(function):
    def reference(y, p, w):
        return of_calls(function, average="binary" if p.shape[1] == 2 else "macro")(y, p, w)

    return reference


def of_negative_class(function):
    def reference(y, p, w):
        each = [1] if p.shape[1] == 2 else range(p.shape[1])
        return np.mean([function(y != k, p.argmax(axis=1) != k, sample_weight=w) for k in each])

    return reference


def of_risks(function):
    return lambda y, p, w: function(y, p[:, 1] if p.shape[1] == 2 else p, sample_weight=w)


def matched_specificity(y, risks, sample_weight):
    false_alarms, found, _ = sk.roc_curve(
        y, risks, sample_weight=sample_weight, drop_intermediate=False
    )
    return 1 - false_alarms[found >= 0.9].min()


def calibration_slope(y, risks, sample_weight):
    columns = sm.add_constant(logit(risks))
    model = sm.GLM(y, columns, family=sm.families.Binomial(), freq_weights=sample_weight)
    return model.fit(tol=1e-12).params[1]


def calibration_intercept(y, risks, sample_weight):
    keys = {"family": sm.families.Binomial(), "freq_weights": sample_weight}
    return sm.GLM(y, np.ones(len(y)), offset=logit(risks), **keys).fit(tol=1e-12).params[0]


def ici(y, p, w):
    def of_class(k):
        risks = p[:, k]
        *inner, last = knots = np.quantile(risks, [0.05, 0.35, 0.65, 0.95])
        cubes = np.maximum(risks[:, None] - knots, 0) ** 3
        # Harrell's form of the restricted cubic spline.
        near, far = ((knot - knots[:2]) / (last - inner[-1]) for knot in (last, inner[-1]))
        bends = cubes[:, :2] - cubes[:, [2]] * near + cubes[:, [3]] * far
        curve = sm.WLS(y == k, sm.add_constant(np.column_stack([risks, bends])), w).fit().predict()
        return np.average(abs(curve.clip(0, 1) - risks), weights=w)

    return np.mean([of_class(k) for k in ([1] if p.shape[1] == 2 else range(p.shape[1]))])


def scaled_brier(y, p, w):
    prior = np.tile(np.bincount(y, w) / w.sum(), (len(y), 1))
    return 1 - REFERENCES["brier"](y, p, w) / REFERENCES["brier"](y, prior, w)


# Functions of the labels, the probabilities (rows by classes) and the rows' weights.
REFERENCES = {
    "g_mean": of_calls(geometric_mean_score),
    "kappa": of_calls(sk.cohen_kappa_score),
    "roc_auc": of_risks(partial(sk.roc_auc_score, multi_class="ovr")),
    "average_precision": of_risks(sk.average_precision_score),
    "calibration_intercept": of_risks(calibration_intercept),
    "matched_specificity": of_risks(matched_specificity),
    "accuracy": of_calls(sk.accuracy_score),
    "balanced_accuracy": of_calls(sk.balanced_accuracy_score),
    "mcc": of_calls(sk.matthews_corrcoef),
    "f1": of_positive_class(sk.f1_score),
    "sensitivity": of_positive_class(sk.recall_score),
    "precision": of_positive_class(sk.precision_score),
    "specificity": of_negative_class(sk.recall_score),
    "npv": of_negative_class(sk.precision_score),
    **{
        f"{name}_{average}": of_calls(getattr(sk, f"{name}_score"), average=average)
        for name in ("precision", "recall", "f1")
        for average in ("macro", "weighted")
    },
    "brier": of_risks(sk.brier_score_loss),
    "log_loss": of_risks(sk.log_loss),
    "scaled_brier": scaled_brier,
    "oe_ratio": lambda y, p, w: w @ y / (w @ p[:, 1]),
    "calibration_slope": of_risks(calibration_slope),
    "ici": ici,
    "calibration_bias": lambda y, p, w: np.average(p[:, 1] - y, weights=w),
}
CLASSES = {BINARY: 2, MULTICLASS: 3}
every_metric = pytest.mark.parametrize(
    ("metric", "classes"),
    [
        pytest.param(m, CLASSES[o], id=f"{m.name}-{o}")
        for m in ALL
        for o in m.outcomes
        if o in CLASSES
    ],
)


def simulate(classes, rows=90):
    """Labels, and probabilities with ties from a useless candidate and a good one."""
    rng = np.random.default_rng(rows + classes)
    labels = rng.integers(classes, size=rows)
    leaning = (0.8 / classes + 0.2 * np.eye(classes)[labels], np.ones((rows, classes)) / classes)
    votes = rng.multinomial(8, leaning[::-1])
    return labels, (votes + 0.5) / (8 + classes / 2)


@every_metric
@pytest.mark.parametrize("rows", [90, 700])
def test_a_metric_equals_its_reference_with_ties_and_weights(metric, classes, rows):
    labels, outputs = simulate(classes, rows)
    weights = np.column_stack([np.ones(rows), np.random.default_rng(0).poisson(1, rows)])
    found = metric.score(Sample(labels, outputs, weightings=weights))
    expected = [[REFERENCES[metric.name](labels, p, w) for w in weights.T] for p in outputs]
    assert found == pytest.approx(np.array(expected), abs=1e-6 if metric.fits_curve else 1e-12)
    assert metric.limits[0] <= found.min() <= found.max() <= metric.limits[1]


@every_metric
def test_a_metric_reads_what_it_says_and_prefers_the_good_candidate(metric, classes):
    labels, outputs = simulate(classes, 700)
    calls = outputs.argmax(axis=-1)
    useless, good = plain = metric.score(Sample(labels, outputs, calls))
    other_calls = metric.score(Sample(labels, outputs, np.roll(calls, 1, axis=1)))
    other_values = metric.score(Sample(labels, outputs**2, calls))
    assert np.allclose(plain, other_calls) == metric.ignores_threshold
    assert np.allclose(plain, other_values) == (metric.reads != "values")
    assert not isinstance(metric.best, str) or metric.sign * (good - useless) > 0


@every_metric
def test_trials_and_influence_agree_with_the_score(metric, classes):
    labels, outputs = simulate(classes)
    sample = Sample(labels, outputs[1:])
    if metric.trials:
        right = (sample.predicted == labels)[0]
        assert right[metric.trials(sample).ravel()].mean() == pytest.approx(metric.score(sample)[0])
    if metric.influence:
        nudged = metric.score(
            Sample(labels, outputs[1:], weightings=1 + 1e-6 * np.eye(len(labels)))
        )
        slopes = (nudged - metric.score(sample)) / 1e-6
        assert metric.influence(sample) == pytest.approx(slopes, abs=1e-4)


def test_records_of_one_name_agree_and_each_outcome_has_one():
    assert len({(m.name, m.title, m.best, m.reads) for m in ALL}) == len({m.name for m in ALL})
    for outcome, headline in HEADLINE.items():
        assert sum(outcome in metric.outcomes for metric in ALL) == len(metrics_of(outcome))
        assert set(headline) <= metrics_of(outcome).keys()


def test_undefined_metrics_are_nan():
    never_positive = np.full((1, 4, 2), [0.8, 0.2])
    for name in ("precision", "precision_macro"):
        assert np.isnan(METRICS[name].score(Sample(np.array([0, 0, 1, 1]), never_positive)))
    for name in ("roc_auc", "average_precision", "sensitivity", "balanced_accuracy", "mcc", "f1"):
        assert np.isnan(METRICS[name].score(Sample(np.zeros(4, dtype=int), never_positive)))
