"""How well one column alone tells the outcome."""

from math import lgamma, log

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.table import Feature

SUSPICIOUS = 0.97  # A balanced accuracy.
_MOST_SLIPS = 0.015  # The share of rows that a copy of the outcome may have wrong.
_GIVES_AWAY_BY_CUT = 0.995  # A cut-off on a measurement is fitted to the rows, so it needs more.
_MOST_ROWS_A_CLASS = 10_000
_FEW_VALUES = 12


class Giveaway:
    def __init__(self, labels: Ints, features: int) -> None:
        generator = np.random.default_rng(0)
        self._rows = np.concatenate(
            [
                generator.permutation(np.flatnonzero(labels == label))[:_MOST_ROWS_A_CLASS]
                for label in np.unique(labels)
            ]
        )
        self._labels = np.unique(labels[self._rows], return_inverse=True)[1]
        self._sizes = np.bincount(self._labels)
        # In a tiny table, one of many columns can sort the classes by chance.
        orders = lgamma(len(self._rows) + 1) - sum(lgamma(size + 1) for size in self._sizes)
        self._can_judge = orders > log(2000 * features)

    def judge(self, feature: Feature, values: Floats) -> tuple[float, bool]:
        """The balanced accuracy of the best rule on this column, and whether it is a leak."""
        if not self._can_judge:
            return 0.0, False
        distinct, codes = np.unique(values[self._rows], return_inverse=True)
        classes = len(self._sizes)
        counts = np.bincount(codes * classes + self._labels, minlength=len(distinct) * classes)
        counts = counts.reshape(-1, classes)
        shares = counts / self._sizes / classes
        if feature.kind == "category" or len(distinct) <= _FEW_VALUES:
            return self._by_value(counts)
        gaps = np.isnan(distinct)
        score = float(shares[gaps].max(initial=0)) + _best_cuts(shares[~gaps])
        _, by_gaps = self._by_value(np.array([counts[gaps].sum(axis=0), counts[~gaps].sum(axis=0)]))
        return score, by_gaps or score >= _GIVES_AWAY_BY_CUT

    def _by_value(self, counts: Ints) -> tuple[float, bool]:
        counts = counts[counts.sum(axis=1) > 1]  # A value that occurs once tells nothing.
        score = float((counts / self._sizes).max(axis=1).sum()) / len(self._sizes)
        slips = len(self._rows) - int(counts.max(axis=1).sum())
        return score, score >= SUSPICIOUS and slips <= _MOST_SLIPS * len(self._rows)


def _best_cuts(shares: Floats) -> float:
    """The best score from giving each class one range. Rows are values, from low to high."""
    below = np.vstack([np.zeros(shares.shape[1]), shares.cumsum(axis=0)])
    mean_rank = np.arange(len(shares)) @ shares / np.maximum(below[-1], 1e-300)
    best = np.zeros(len(below))
    for label in mean_rank.argsort():
        best = below[:, label] + np.maximum.accumulate(best - below[:, label])
    return float(best[-1])
