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
    """The totals of many confusion matrices: one for each model under each set of row weights.

    Each total is an array of classes by models by weightings.
    """

    def __init__(self, sample: Sample) -> None:
        each, weights = range(sample.classes), sample.weights
        members = [sample.actual == actual for actual in each]
        confusion = np.array(
            [[(sample.predicted[:, m] == k) @ weights[m] for k in each] for m in members]
        )
        self.true_positives: Floats = np.einsum("kk...->k...", confusion)
        self.actual: Floats = confusion.sum(axis=1)
        self.predicted: Floats = confusion.sum(axis=0)
        self.total: Floats = self.actual.sum(axis=0)
        self.uncalled = sample.uncalled

    @property
    def true_negatives(self) -> Floats:
        return self.total - self.actual - self.predicted + self.true_positives

    def if_two_classes_occur(self, values: Floats) -> Floats:
        """Return NaN where the rows hold one class. Wrap any metric that means nothing there."""
        return np.where((self.actual > 0).sum(axis=0) > 1, values, np.nan)


Rate = Callable[[Counts], Floats]  # A value for each class.


def _recall(c: Counts) -> Floats:
    return c.true_positives / c.actual


def _precision(c: Counts) -> Floats:
    return np.where(c.predicted > 0, c.true_positives / c.predicted, c.uncalled)


def _f1(c: Counts) -> Floats:
    return 2 * c.true_positives / (c.actual + c.predicted)


def _specificity(c: Counts) -> Floats:
    return c.true_negatives / (c.total - c.actual)


def _npv(c: Counts) -> Floats:
    return c.true_negatives / (c.total - c.predicted)


def _macro(rate: Rate, sample: Sample) -> Floats:
    c = sample.kept(Counts)
    return class_mean(rate(c), (c.actual if rate is _recall else c.actual + c.predicted) > 0)


def _weighted(rate: Rate, sample: Sample) -> Floats:
    c = sample.kept(Counts)
    return class_mean(rate(c), c.actual)


def _positive(rate: Rate, sample: Sample) -> Floats:
    return np.asarray(rate(sample.kept(Counts))[1]) if sample.classes == 2 else _macro(rate, sample)


def _accuracy(sample: Sample) -> Floats:
    c = sample.kept(Counts)
    return np.asarray(c.true_positives.sum(axis=0) / c.total)


def _balanced_accuracy(sample: Sample) -> Floats:
    return sample.kept(Counts).if_two_classes_occur(_macro(_recall, sample))


def _mcc(sample: Sample) -> Floats:
    c = sample.kept(Counts)
    covariance = c.true_positives.sum(axis=0) * c.total - (c.actual * c.predicted).sum(axis=0)
    spread = (c.total**2 - (c.actual**2).sum(axis=0)) * (c.total**2 - (c.predicted**2).sum(axis=0))
    # Predicting one class for every row has no covariance with the outcome, so 0 is the limit.
    return c.if_two_classes_occur(np.where(spread > 0, covariance / spread**0.5, 0))


def _g_mean(sample: Sample) -> Floats:
    """Return the geometric mean of the recalls of the classes that occur."""
    c = sample.kept(Counts)
    return c.if_two_classes_occur(np.exp(class_mean(np.log(_recall(c)), c.actual > 0)))


def _kappa(sample: Sample) -> Floats:
    c = sample.kept(Counts)
    by_chance = (c.actual * c.predicted).sum(axis=0) / c.total**2
    return c.if_two_classes_occur((_accuracy(sample) - by_chance) / (1 - by_chance))


def _fewest_true_positives(sample: Sample) -> Floats:
    c = sample.kept(Counts)
    return np.asarray(np.where(c.actual > 0, c.true_positives, np.inf).min(axis=0))


_counted = partial(Metric, reads="calls", pooled=True)
# For a metric that a few true positives in the rarest class can swing, as they do MCC.
_balanced = partial(_counted, events=_fewest_true_positives, floor=2)
_macro_mean = partial(_balanced, shown="scores")
_weighted_mean = partial(_counted, shown="scores")


def _rate(
    name: str, title: str, rate: Rate, trials: Callable[[Sample], Mask], short: str = ""
) -> tuple[Metric, Metric]:
    """Return two `Metric` records for a rate such as sensitivity: binary, and multiclass.

    The first is a proportion of the rows that `trials` marks. The second is the mean over classes.
    """
    metric = _counted(name, title, partial(_positive, rate), short=short)
    return (
        replace(metric, outcomes=(BINARY,), trials=trials),
        replace(metric, outcomes=(MULTICLASS,)),
    )


METRICS = (
    _counted("accuracy", "accuracy", _accuracy, short="Acc.", trials=lambda s: s.actual >= 0),
    _balanced("balanced_accuracy", "balanced accuracy", _balanced_accuracy),
    _counted("f1", "F1", partial(_positive, _f1), floor=0.5),
    _balanced("mcc", "MCC", _mcc, lowest=-1.0),
    *_rate("sensitivity", "sensitivity", _recall, lambda s: s.actual == 1, "Sens."),
    *_rate("specificity", "specificity", _specificity, lambda s: s.actual == 0, "Spec."),
    *_rate("precision", "precision", _precision, lambda s: s.predicted == 1),
    *_rate("npv", "NPV", _npv, lambda s: s.predicted == 0),
    _macro_mean("precision_macro", "macro precision", partial(_macro, _precision), floor=0.25),
    _macro_mean("recall_macro", "macro recall", partial(_macro, _recall)),
    _macro_mean("f1_macro", "macro F1", partial(_macro, _f1)),
    _weighted_mean("precision_weighted", "weighted precision", partial(_weighted, _precision)),
    _weighted_mean("recall_weighted", "weighted recall", partial(_weighted, _recall)),
    _weighted_mean("f1_weighted", "weighted F1", partial(_weighted, _f1)),
    _balanced("g_mean", "G-mean", _g_mean, shown="scores"),
    _balanced("kappa", "Cohen's kappa", _kappa, lowest=-1.0, short="Kappa", shown="scores"),
)
