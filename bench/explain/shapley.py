"""SHAP values of a whole pipeline, for the table's original features.

A row's SHAP values are the mean of its Shapley values against each background row. For one such
pair, only the features in which the two rows differ are players. Each pair samples its own
permutations of them, so the sampling errors cancel over the background.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Hashes, Ints
from bench.errors import UnusableFit
from bench.explain.coalitions import MAX_COALITIONS, Coalitions, coalitions
from bench.explain.distinct import DistinctRows, Predict, cell_hashes
from bench.explain.fold_model import TOLERANCE, FoldModel
from bench.explain.plan import population_sample
from bench.plan.parts import RowSet
from bench.steps.inputs import Inputs

MIN_BACKGROUND_ROWS = 16
_COALITIONS_AT_ONCE = 1_000_000
_ROWS_COMPARED = 1000


class ShapValues(NamedTuple):
    values: Floats  # Rows by players by explained outputs.
    base: Floats  # For each explained output.
    background: int  # How many rows it holds.


def shap_job(
    model: FoldModel, real: RowSet, players: Ints, samples: int, size: int | None, inputs: Inputs
) -> list[ShapValues]:
    """Compute SHAP values for a fold's rows, against a background of `size` training rows.

    `real` is the training rows that are not synthetic. `players` gives each feature the index of
    its SHAP value, which a group's features share. Each row may cost about `samples` predictions.
    """
    predict, stored = model.free_outputs(inputs)
    size = size or background_size(inputs.values, real.rows, samples)
    background = population_sample(real.rows, inputs.outcome, min(size, real.count), inputs.seed)
    explainer = ShapExplainer(predict, inputs.values[background], samples, players)
    seeds = [(inputs.seed, row) for row in model.rows.tolist()]
    return [explainer.explain(inputs.values[model.rows], stored, seeds)]


def background_size(values: Floats, training: Ints, samples: int) -> int:
    """Return how many background rows SHAP can afford, at `samples` predictions for each row.

    It allows one permutation for each background row, as more rows reduce the error more than more
    permutations do.
    """
    some = cell_hashes(values[np.random.default_rng(0).permutation(training)[:_ROWS_COMPARED]])
    differing = (some != np.roll(some, 1, axis=0)).sum(axis=1).mean()
    return max(MIN_BACKGROUND_ROWS, int(samples / (2 * max(differing, 1))))


class _Pairs(NamedTuple):
    """Pairs of an explained row and a background row that all differ in equally many features."""

    row: Ints
    other: Ints
    players: Ints  # Pairs by players: the number of each one.
    coalitions: Coalitions


@dataclass(frozen=True, eq=False)
class ShapExplainer:
    predict: Predict
    background: Floats
    samples: int  # About how many predictions one row may ask for.
    players: Ints  # Of each feature. Those of one player are always taken from the same row.

    @property
    def _budget(self) -> int:
        return min(self.samples // len(self.background), MAX_COALITIONS)

    def explain(self, rows: Floats, stored: Floats, seeds: list[tuple[int, int]]) -> ShapValues:
        """Return the rows' SHAP values. Each row has its own seed, so no other affects it."""
        distinct = DistinctRows(self.predict, rows, stored)
        of_background = distinct.of_rows(self.background)
        a_row = len(self.background) * max(self._budget, 2 * rows.shape[1])
        step = max(1, _COALITIONS_AT_ONCE // a_row)
        chunks = (slice(start, start + step) for start in range(0, len(rows), step))
        values = np.concatenate(
            [self._values(rows[c], stored[c], seeds[c], distinct, of_background) for c in chunks]
        )
        base = of_background.mean(axis=0)
        if (difference := np.abs(base + values.sum(axis=1) - stored).max()) > TOLERANCE:
            raise UnusableFit(
                f"SHAP values miss the stored probability by {difference:.2g}, "
                "as the model gives identical rows different probabilities"
            )
        return ShapValues(values, base, len(self.background))

    def _values(
        self,
        rows: Floats,
        stored: Floats,
        seeds: list[tuple[int, int]],
        distinct: DistinctRows,
        of_background: Floats,
    ) -> Floats:
        ours, theirs = self._hashes(rows), self._hashes(self.background)
        values = np.zeros((*ours.shape, stored.shape[1]))
        groups = list(self._pairs(ours, theirs, seeds))
        if not groups:
            return values
        hashes = [_mixed_hashes(pairs, ours, theirs) for pairs in groups]
        starts = np.cumsum([0, *map(len, hashes)])

        def build(wanted: Ints) -> Floats:
            each = np.split(wanted, np.searchsorted(wanted, starts[1:-1]))
            asked = zip(groups, each, starts, strict=False)
            return np.concatenate([self._mixed(g, rows, w - at) for g, w, at in asked if len(w)])

        predicted = distinct.of_hashes(np.concatenate(hashes), build)
        for pairs, mixed in zip(groups, np.split(predicted, starts[1:-1]), strict=True):
            mixed = mixed.reshape(len(pairs.row), len(pairs.coalitions.masks), stored.shape[1])
            ends = of_background[pairs.other, None], stored[pairs.row, None]
            outputs = np.concatenate([*ends, mixed], axis=1)
            # Taken from the background row's, so that a model which never moves gets exact zeros.
            shares = np.tensordot(outputs - ends[0], pairs.coalitions.weights, axes=(1, 0))
            cells = (pairs.row[:, None] * ours.shape[1] + pairs.players).ravel()
            for k in range(stored.shape[1]):
                sums = np.bincount(cells, shares[:, k].ravel(), minlength=ours.size)
                values[..., k] += sums.reshape(ours.shape)
        # Rounding clears the last bits that cancelling leaves on a feature that is never used.
        return np.asarray((values / len(self.background)).round(14) + 0.0)

    def _hashes(self, rows: Floats) -> Hashes:
        """Return a hash for each row's value of each feature, or of each group of features."""
        sums = np.zeros((len(rows), self.players.max() + 1), dtype=np.uint64)
        np.add.at(sums.T, self.players, cell_hashes(rows).T)
        return sums

    def _pairs(
        self, ours: Hashes, theirs: Hashes, seeds: list[tuple[int, int]]
    ) -> Iterator[_Pairs]:
        differs = ours[:, None] != theirs
        draws = np.array([np.random.default_rng(seed).random(theirs.shape) for seed in seeds])
        orders = np.argsort(draws - differs, axis=2)  # The features that differ come first.
        counts = np.minimum(_rounded_up(differs.sum(axis=2)), ours.shape[1])
        for count in np.unique(counts[counts > 0]).tolist():
            row, other = np.nonzero(counts == count)
            yield _Pairs(row, other, orders[row, other, :count], coalitions(count, self._budget))

    def _mixed(self, pairs: _Pairs, rows: Floats, wanted: Ints) -> Floats:
        """Build mixed rows: a coalition's values from the explained row, in a background row.

        `wanted` numbers the combinations of a pair and a coalition.
        """
        pair, coalition = np.divmod(wanted, len(pairs.coalitions.masks))
        taken = np.zeros((len(wanted), rows.shape[1]), dtype=bool)
        np.put_along_axis(taken, pairs.players[pair], pairs.coalitions.masks[coalition], axis=1)
        if self.players.max() + 1 < rows.shape[1]:
            taken = taken[:, self.players]
        return np.where(taken, rows[pairs.row[pair]], self.background[pairs.other[pair]])


def _mixed_hashes(pairs: _Pairs, ours: Hashes, theirs: Hashes) -> Hashes:
    changes = np.take_along_axis(ours[pairs.row] - theirs[pairs.other], pairs.players, axis=1)
    moved = changes @ pairs.coalitions.masks.T.astype(np.uint64)
    return np.asarray(theirs.sum(axis=1)[pairs.other, None] + moved).ravel()


def _rounded_up(counts: Ints) -> Ints:
    """Round large counts of differing features up, so that many pairs of rows share coalitions.

    A feature that is added has the same value in both rows, so its Shapley value is zero.
    """
    step = 2 ** np.maximum(np.frexp(counts)[1] - 4, 0)
    return np.asarray(-(-counts // step) * step)
