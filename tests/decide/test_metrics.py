from functools import partial
from typing import get_args

import numpy as np
import pytest
from sklearn import metrics as sk

from bench.decide.metrics import METRICS, Scorer, score
from bench.suite.schema import Metric


def reference(metric, y, p, weights=None):
    classes = p.shape[1]
    called = p.argmax(axis=1) if classes > 2 else (p[:, 1] > 0.5).astype(int)
    name, _, average = metric.partition("_")

    def against_the_rest(function):
        each = [1] if classes == 2 else range(classes)
        return np.mean([function(k) for k in each])

    of_labels = {
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "mcc": sk.matthews_corrcoef,
    }
    of_class = {"precision": sk.precision_score, "recall": sk.recall_score, "f1": sk.f1_score}
    of_class["sensitivity"] = sk.recall_score
    if metric in of_labels:
        return of_labels[metric](y, called, sample_weight=weights)
    if name in of_class:
        average = average or ("binary" if classes == 2 else "macro")
        return of_class[name](y, called, average=average, sample_weight=weights)
    if metric in ("specificity", "npv"):
        function = sk.recall_score if metric == "specificity" else sk.precision_score
        return against_the_rest(lambda k: function(y != k, called != k, sample_weight=weights))
    function = {
        "roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
        "average_precision": sk.average_precision_score,
        "brier": sk.brier_score_loss,
        "log_loss": sk.log_loss,
    }[metric]
    return function(y, p[:, 1] if classes == 2 else p, sample_weight=weights)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("rows", [60, 700])
def test_metrics_equal_scikit_learns_with_ties_and_weights(classes, rows):
    rng = np.random.default_rng(rows + classes)
    labels = rng.integers(classes, size=rows)
    probabilities = rng.multinomial(8, np.ones(classes) / classes, size=(2, rows)) / 8
    weights = rng.poisson(1, (rows, 2)).astype(float)
    for metric in METRICS:
        plain = [reference(metric, labels, p) for p in probabilities]
        assert score(metric, labels, probabilities) == pytest.approx(plain, abs=1e-12), metric
        weighted = Scorer(labels, probabilities, weights=weights).score(metric)[1, 1]
        expected = reference(metric, labels, probabilities[1], weights[:, 1])
        assert weighted == pytest.approx(expected, abs=1e-12), metric


def test_every_metric_of_a_suite_can_be_scored():
    assert set(METRICS) == set(get_args(Metric))


def test_undefined_metrics_are_nan():
    never_positive = np.full((1, 4, 2), [0.8, 0.2])
    for metric in ("precision", "precision_macro"):
        assert np.isnan(score(metric, np.array([0, 0, 1, 1]), never_positive))
    for metric in ("roc_auc", "average_precision", "sensitivity", "balanced_accuracy", "mcc", "f1"):
        assert np.isnan(score(metric, np.zeros(4, dtype=int), never_positive))
