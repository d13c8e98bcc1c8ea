"""Metrics for many candidates at once, equal to scikit-learn's wherever they are defined.

An undefined value is NaN. With more than two classes, a metric of the positive class becomes
the mean over the classes, each against the rest.
"""

from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, Mask

# A probability is moved this far inside (0, 1) before a logarithm is taken, as in scikit-learn.
CLIP = float(np.finfo(np.float64).eps)
LOWER_IS_BETTER = frozenset({"brier", "log_loss"})
METRICS = (
    "roc_auc", "average_precision", "accuracy", "balanced_accuracy", "sensitivity",
    "specificity", "precision", "npv", "f1", "mcc", "brier", "log_loss",
    "precision_macro", "recall_macro", "f1_macro",
    "precision_weighted", "recall_weighted", "f1_weighted",
)  # fmt: skip

# Up to this many rows, comparing every pair in one matrix product is faster than sorting.
_MOST_ROWS_PAIRED = 200


def score(
    metric: str, labels: Ints, probabilities: Floats, predicted: Ints | None = None
) -> Floats:
    """One value a candidate. `probabilities` is candidates by rows by classes."""
    return Scorer(labels, probabilities, predicted).score(metric)[:, 0]


def is_defined(metric: str, labels: Ints, classes: int) -> bool:
    """Whether rows with these labels can have a value at all, as one class has no AUC."""
    if labels.min() < labels.max():
        return True
    return not np.isnan(score(metric, labels, np.eye(classes)[labels][None])[0])


def default_predictions(probabilities: Floats) -> Ints:
    if probabilities.shape[-1] == 2:
        return (probabilities[..., 1] > 0.5).astype(np.int64)
    return np.asarray(probabilities.argmax(axis=-1), dtype=np.int64)


class Scorer:
    """Scores candidates under several weightings of the rows, such as bootstrap draws.

    `weights` is rows by weightings, and a score is candidates by weightings.
    """

    def __init__(
        self,
        labels: Ints,
        probabilities: Floats,
        predicted: Ints | None = None,
        weights: Floats | None = None,
    ) -> None:
        self.labels = labels
        self.probabilities = probabilities
        self.classes = probabilities.shape[-1]
        if predicted is None:
            predicted = default_predictions(probabilities)
        self.predicted = np.reshape(predicted, probabilities.shape[:2])
        self.weights = np.ones((len(labels), 1)) if weights is None else weights

    @cached_property
    def confusion(self) -> Floats:
        """Actual class by predicted class by candidates by weightings."""
        each = range(self.classes)
        members = [self.labels == actual for actual in each]
        return np.array(
            [[(self.predicted[:, m] == k) @ self.weights[m] for k in each] for m in members]
        )

    def score(self, metric: str, uncalled: float = np.nan) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            if metric in ("roc_auc", "average_precision"):
                return self._ranking(metric)
            if metric in LOWER_IS_BETTER:
                return np.asarray(self._losses(metric) @ self.weights / self.weights.sum(axis=0))
            return score_counts(metric, self.confusion, uncalled)

    def _losses(self, metric: str) -> Floats:
        if metric == "log_loss":
            of_actual = self.probabilities[:, np.arange(len(self.labels)), self.labels]
            return -np.log(np.clip(of_actual, CLIP, 1 - CLIP))
        if self.classes == 2:
            return (self.probabilities[..., 1] - self.labels) ** 2
        actual = np.eye(self.classes)[self.labels]
        return np.asarray(((self.probabilities - actual) ** 2).sum(axis=-1))

    def _ranking(self, metric: str) -> Floats:
        of_class = _roc_auc if metric == "roc_auc" else _average_precision
        values = np.array(
            [
                of_class(self.probabilities[..., k], self.labels == k, self.weights)
                for k in ([1] if self.classes == 2 else range(self.classes))
            ]
        )
        return _mean(values, ~np.isnan(values))


def score_counts(metric: str, confusion: Floats, uncalled: float = np.nan) -> Floats:
    """A metric of a confusion matrix, whose first two axes are the actual and predicted class.

    `uncalled` is the precision of a class that no row was called.
    """
    hits = np.einsum("kk...->k...", confusion)
    actual, called = confusion.sum(axis=1), confusion.sum(axis=0)
    total = actual.sum(axis=0)
    present = actual > 0
    several = present.sum(axis=0) > 1
    name, _, average = metric.partition("_")
    with np.errstate(invalid="ignore", divide="ignore"):
        if metric == "accuracy":
            return np.asarray(hits.sum(axis=0) / total)
        if metric == "balanced_accuracy":
            return np.where(several, _mean(hits / actual, present), np.nan)
        if metric == "mcc":
            covariance = hits.sum(axis=0) * total - (actual * called).sum(axis=0)
            spread = (total**2 - (actual**2).sum(axis=0)) * (total**2 - (called**2).sum(axis=0))
            # Calling every row alike has no covariance with the outcome, so 0 is the limit.
            return np.where(several, np.where(spread > 0, covariance / spread**0.5, 0), np.nan)

        counted = present | (called > 0)
        if name in ("sensitivity", "recall"):
            values, counted = hits / actual, present
        elif name == "precision":
            values = np.where(called > 0, hits / called, uncalled)
        elif name == "f1":
            values = 2 * hits / (actual + called)
        elif name in ("specificity", "npv"):
            others = total - (actual if name == "specificity" else called)
            values = (total - actual - called + hits) / others
        else:
            raise ValueError(f"unknown metric {metric!r}")
        if average == "weighted":
            return _mean(values, actual)
        return np.asarray(values[1]) if len(hits) == 2 and not average else _mean(values, counted)


def _mean(values: Floats, weights: Floats | Mask) -> Floats:
    """The weighted mean over the first axis. A value without weight may be NaN."""
    return np.asarray((np.where(weights > 0, values, 0) * weights).sum(0) / weights.sum(0))


def _roc_auc(scores: Floats, positive: Mask, weights: Floats) -> Floats:
    if positive.sum() > len(positive) / 2:  # The work grows with the class that is looked up.
        scores, positive = -scores, ~positive
    ours, theirs = weights[positive], weights[~positive]
    above = weight_above(scores[:, ~positive], theirs, scores[:, positive], ties=0.5)
    pairs = ours.sum(axis=0) * theirs.sum(axis=0)
    return np.asarray((pairs - np.einsum("cpw,pw->cw", above, ours)) / pairs)


def _average_precision(scores: Floats, positive: Mask, weights: Floats) -> Floats:
    cuts, ours = scores[:, positive], weights[positive]
    hits = weight_above(cuts, ours, cuts, ties=1)
    misses = weight_above(scores[:, ~positive], weights[~positive], cuts, ties=1)
    precisions = hits / np.maximum(hits + misses, CLIP)
    values = np.einsum("cpw,pw->cw", precisions, ours) / ours.sum(axis=0)
    return np.where(weights[~positive].sum(axis=0) > 0, values, np.nan)


def weight_above(scores: Floats, weights: Floats, cuts: Floats, ties: float) -> Floats:
    """The weight of the rows that score above each cut: candidates by cuts by weightings."""
    if scores.shape[1] <= _MOST_ROWS_PAIRED:
        rows, at = scores[:, None, :], cuts[:, :, None]
        return np.asarray(((rows > at) + ties * (rows == at)) @ weights)
    above = np.empty((*cuts.shape, weights.shape[1]))
    running = np.zeros((len(weights) + 1, weights.shape[1]))
    for candidate, (row_scores, row_cuts) in enumerate(zip(-scores, -cuts, strict=True)):
        order = np.argsort(row_scores)
        np.cumsum(weights[order], axis=0, out=running[1:])
        first = np.searchsorted(row_scores[order], row_cuts, side="left")
        last = np.searchsorted(row_scores[order], row_cuts, side="right")
        above[candidate] = (1 - ties) * running[first] + ties * running[last]
    return above
