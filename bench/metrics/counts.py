"""Metrics of the confusion matrix.

With more than two classes, a metric of the positive class is the mean over the classes, each
against the rest.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics.metric import BINARY, MULTICLASS, Metric
from bench.metrics.sample import Sample, class_mean


class Counts:
    """The margins of a confusion matrix. Each is classes by candidates by weightings."""

    def __init__(self, sample: Sample) -> None:
        self.hits: Floats = np.einsum("kk...->k...", sample.confusion)
        self.actual: Floats = sample.confusion.sum(axis=1)
        self.called: Floats = sample.confusion.sum(axis=0)
        self.total: Floats = self.actual.sum(axis=0)
        self.uncalled = sample.uncalled

    @property
    def cleared(self) -> Floats:
        """Return the true negatives."""
        return self.total - self.actual - self.called + self.hits

    def if_two_classes_occur(self, values: Floats) -> Floats:
        return np.where((self.actual > 0).sum(axis=0) > 1, values, np.nan)


Rate = Callable[[Counts], Floats]  # A value for each class.


def _recall(c: Counts) -> Floats:
    return c.hits / c.actual


def _precision(c: Counts) -> Floats:
    return np.where(c.called > 0, c.hits / c.called, c.uncalled)


def _f1(c: Counts) -> Floats:
    return 2 * c.hits / (c.actual + c.called)


def _specificity(c: Counts) -> Floats:
    return c.cleared / (c.total - c.actual)


def _npv(c: Counts) -> Floats:
    return c.cleared / (c.total - c.called)


def _macro(rate: Rate, sample: Sample) -> Floats:
    c = Counts(sample)
    return class_mean(rate(c), (c.actual if rate is _recall else c.actual + c.called) > 0)


def _weighted(rate: Rate, sample: Sample) -> Floats:
    c = Counts(sample)
    return class_mean(rate(c), c.actual)


def _positive(rate: Rate, sample: Sample) -> Floats:
    return np.asarray(rate(Counts(sample))[1]) if sample.classes == 2 else _macro(rate, sample)


def _accuracy(sample: Sample) -> Floats:
    c = Counts(sample)
    return np.asarray(c.hits.sum(axis=0) / c.total)


def _balanced_accuracy(sample: Sample) -> Floats:
    return Counts(sample).if_two_classes_occur(_macro(_recall, sample))


def _mcc(sample: Sample) -> Floats:
    c = Counts(sample)
    covariance = c.hits.sum(axis=0) * c.total - (c.actual * c.called).sum(axis=0)
    spread = (c.total**2 - (c.actual**2).sum(axis=0)) * (c.total**2 - (c.called**2).sum(axis=0))
    # Calling every row alike has no covariance with the outcome, so 0 is the limit.
    return c.if_two_classes_occur(np.where(spread > 0, covariance / spread**0.5, 0))


def _rate(
    name: str, title: str, rate: Rate, trials: Callable[[Sample], Mask], short: str = ""
) -> tuple[Metric, Metric]:
    """Return a metric that is a proportion with two classes, and a mean of such with more."""
    metric = Metric(name, title, partial(_positive, rate), "calls", short=short)
    return (
        replace(metric, outcomes=(BINARY,), trials=trials),
        replace(metric, outcomes=(MULTICLASS,)),
    )


METRICS = (
    Metric(
        "accuracy", "accuracy", _accuracy, "calls", short="Acc.", trials=lambda s: s.actual >= 0
    ),
    Metric("balanced_accuracy", "balanced accuracy", _balanced_accuracy, "calls"),
    Metric("f1", "F1", partial(_positive, _f1), "calls"),
    Metric("mcc", "MCC", _mcc, "calls", lowest=-1.0),
    *_rate("sensitivity", "sensitivity", _recall, lambda s: s.actual == 1, "Sens."),
    *_rate("specificity", "specificity", _specificity, lambda s: s.actual == 0, "Spec."),
    *_rate("precision", "precision", _precision, lambda s: s.predicted == 1),
    *_rate("npv", "NPV", _npv, lambda s: s.predicted == 0),
    *(
        Metric(
            f"{title.lower()}_{kind}",
            f"{kind} {title}",
            partial(mean, rate),
            "calls",
            shown="scores",
        )
        for kind, mean in (("macro", _macro), ("weighted", _weighted))
        for title, rate in (("precision", _precision), ("recall", _recall), ("F1", _f1))
    ),
)
