"""LIME for tables, as in the lime package, but with one set of neighbours for a whole fold."""

from math import ceil, log2
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.explain.bins import Bins, Condition
from bench.explain.distinct import DistinctRows, Predict
from bench.explain.fold_model import FoldModel
from bench.explain.plan import population_sample
from bench.plan.parts import RowSet
from bench.steps.inputs import Inputs

# The lime package's defaults: its kernel's width for one feature, and a ridge penalty of 1
# against this many neighbours.
_KERNEL_WIDTH = 0.75
_NEIGHBOURS_PER_PENALTY = 5000


class LimeWeights(NamedTuple):
    values: Floats  # Rows by players by explained outputs.
    intercepts: Floats  # Rows by explained outputs.
    r2: Floats  # Likewise. NaN where the model is constant.
    codes: Ints  # Rows by features: positions in `conditions`.
    conditions: list[list[Condition]]  # For each feature.


def lime_job(
    model: FoldModel, real: RowSet, players: Ints, samples: int, is_discrete: Mask, inputs: Inputs
) -> list[LimeWeights]:
    """Compute LIME weights for a fold's rows, with neighbours sampled like the training rows.

    `real` is the training rows that are not synthetic. `players` gives each feature the index of
    its weight, which a group's features share. `samples` is the number of neighbours.
    """
    training = population_sample(real.rows, inputs.outcome, max(samples, real.count), inputs.seed)
    bins = list(map(Bins.of, inputs.values[training].T, inputs.values[model.rows].T, is_discrete))
    predict, stored = model.free_outputs(inputs)
    return [lime_weights(predict, bins, stored, samples, inputs.seed, players)]


def lime_weights(
    predict: Predict, bins: list[Bins], stored: Floats, samples: int, seed: int, players: Ints
) -> LimeWeights:
    from scipy.stats import qmc

    # Evenly spread points give steadier weights than independent draws.
    uniform = qmc.Sobol(len(bins), rng=seed).random_base2(ceil(log2(samples)))
    drawn, neighbours = map(np.array, zip(*map(Bins.draw, bins, uniform.T), strict=True))
    rows = np.column_stack([each.explained for each in bins])
    codes = np.column_stack([each.codes(each.explained) for each in bins])
    distinct, firsts = DistinctRows(predict, rows, stored), np.unique_all(players).indices
    groups = [np.flatnonzero(players == k) for k in np.flatnonzero(np.bincount(players) > 1)]
    for group in groups:  # Its values come from one training row, so that they fit together.
        donors = (uniform[:, group[0]] * len(bins[0].training)).astype(int)
        neighbours[group] = [bins[k].training[donors] for k in group]
        drawn[group] = [bins[k].codes(neighbours[k]) for k in group]

    def fit_with_groups(row: Floats, code: Ints, own: Floats) -> tuple[Floats, Floats, Floats]:
        """Fit with the row's own group in half the neighbours, as few would meet it by chance."""
        near, meets = neighbours.copy(), drawn == code[:, None]
        for group in groups:
            same = (uniform[:, group[1]] < 0.5) | meets[group].all(axis=0)
            near[np.ix_(group, same)], meets[group] = row[group, None], same
        fit = _LocalFit(meets[firsts], distinct.of_rows(near.T))
        return fit(np.ones_like(firsts), own)

    if groups:
        fitted = map(fit_with_groups, rows, codes, stored)
    else:
        fitted = map(_LocalFit(drawn, distinct.of_rows(neighbours.T)), codes, stored)
    values, intercepts, r2 = map(np.array, zip(*fitted, strict=True))
    return LimeWeights(values, intercepts, r2, codes, [each.conditions() for each in bins])


class _LocalFit:
    """A weighted ridge regression on whether each neighbour meets each of a row's conditions."""

    def __init__(self, drawn: Ints, outputs: Floats) -> None:
        self._features, self._count = drawn.shape
        self._drawn, self._centre = drawn.astype(np.int32), outputs.mean(axis=0)
        self._outputs = (outputs - self._centre).T
        self._is_constant = np.ptp(outputs, axis=0) == 0
        self._scaled = np.empty((self._features + 1 + outputs.shape[1], self._count))
        misses = self._features - np.arange(self._features + 1)
        kernel = np.exp(-misses / (2 * _KERNEL_WIDTH**2 * self._features))
        self._roots = np.sqrt(kernel * _NEIGHBOURS_PER_PENALTY / self._count)

    def __call__(self, codes: Ints, own: Floats) -> tuple[Floats, Floats, Floats]:
        n, scaled = self._features, self._scaled
        meets = self._drawn == codes.astype(np.int32)[:, None]
        scaled[n] = roots = self._roots[meets.sum(axis=0, dtype=np.int16)]
        np.multiply(meets, roots, out=scaled[:n])
        np.multiply(self._outputs, roots, out=scaled[n + 1 :])
        # The row itself is one more neighbour, which meets every condition.
        itself = np.concatenate([np.ones(n + 1), own - self._centre])
        sums = scaled @ scaled.T + np.outer(itself, itself)
        means = sums[n] / sums[n, n]
        centred = sums - np.outer(sums[n], means)
        cross, total = centred[:n, n + 1 :], np.diag(centred)[n + 1 :]
        weights = np.linalg.solve(centred[:n, :n] + np.eye(n), cross)
        weights[:, self._is_constant] = 0
        explained = (weights * (cross + weights)).sum(axis=0)
        r2 = explained / np.where(self._is_constant, np.nan, total)
        return weights, self._centre + means[n + 1 :] - means[:n] @ weights, r2
