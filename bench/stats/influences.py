"""Influence values: each patient's, site's or fold's contribution to an estimate's error.

They are scaled so that their squares sum to the estimate's variance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bench.arrays import Floats
from bench.metrics import Metric
from bench.stats.bootstrap import CELLS_AT_ONCE, Bootstrap
from bench.stats.partition import Partition
from bench.stats.tested import Tested, centred, mean_defined, shares_of_defined, sum_by_unit

MAX_INFLUENCES = 512  # More are summed into this many, with random signs, to bound memory.


class Influences:
    """Computes the contributions to each estimate's error, whose squares sum to its variance.

    They come from the metric's influence function if it has one, and else from the bootstrap.
    """

    def __init__(
        self,
        partition: Partition,
        parts: Sequence[Tested],
        pool: Tested,
        weights: Mapping[str, Floats],
        shrinks: Mapping[str, Floats],
    ) -> None:
        """`pool` joins the test folds in `parts`.

        By the metric's name, `weights` has each fold's weight in the mean over folds, and `shrinks`
        any correction for small folds (see `Metric.shrink`).
        """
        self._of, self._weights, self._shrinks = partition, weights, shrinks
        self._parts = parts[partition.influential]
        self._pool = pool if len(self._parts) == len(parts) else Tested.pool(self._parts)
        self._bootstrap = Bootstrap(partition)

    def of(
        self, metric: Metric, estimate: Floats, folds: Floats | None
    ) -> tuple[Floats, Floats | None]:
        """Return a metric's influence values, whose squares sum to its variance, for each config.

        The second result is the bootstrap estimates minus the original one, or None if no bootstrap
        was needed. `folds` has the metric's values, as configs by test folds.
        """
        of = self._of
        if of.method == "corrected_t":
            assert folds is not None
            return self._of_folds(metric, folds) * np.sqrt(of.widening), None
        deviations = self._bootstrap_deviations.get(metric.name)
        if deviations is not None:
            of_patients = centred(deviations)
        else:
            of_units = self._of_units(metric, folds)
            of_patients = _compressed(of_units)
            if of.method == "single":
                deviations = self._bootstrap.linear_deviations(of_units)
        influences = of_patients * np.sqrt(of.widening)
        if of.method == "sites":
            of_sites = self._of_sites(metric, estimate, folds)
            influences = np.hstack([of_sites * np.sqrt(1 + of.widening), influences])
        return np.nan_to_num(influences, copy=False), deviations

    @cached_property
    def _bootstrap_deviations(self) -> dict[str, Floats]:
        metrics = [metric for metric in self._of.metrics.values() if not metric.influence]
        pooled = self._bootstrap.deviations([self._pool], [m for m in metrics if m.pooled], {}, {})
        means = [metric for metric in metrics if not metric.pooled]
        return pooled | self._bootstrap.deviations(self._parts, means, self._weights, self._shrinks)

    def _of_folds(self, metric: Metric, folds: Floats) -> Floats:
        """Return each fold's contribution to the error of the mean over folds.

        With equal weights, their squares sum to the usual s² / folds.
        """
        weights = self._weights[metric.name]
        shares = shares_of_defined(folds, weights)
        deviations = folds - mean_defined(folds, weights)[:, None]
        influences: Floats = shares * deviations / np.sqrt(1 - shares)
        return np.nan_to_num(influences, posinf=0, neginf=0)

    def _of_sites(self, metric: Metric, estimate: Floats, folds: Floats | None) -> Floats:
        """Return each site's contribution to the estimate's error, as configs by sites.

        A site is weighted by the amount of its data, however extreme its own score.
        """
        if folds is not None and not metric.pooled:
            return self._of_folds(metric, folds)
        sample, weights = self._pool.sample, self._weights[metric.name]
        assert sample.parts is not None
        others = 1 - weights / weights.sum()
        if metric.influence:
            return np.asarray(sum_by_unit(metric.influence(sample), sample.parts) / np.sqrt(others))
        without = self._without_each_site[metric.name]
        return np.asarray((estimate[:, None] - without) * np.sqrt(others))

    @cached_property
    def _without_each_site(self) -> dict[str, Floats]:
        """Return the pooled metrics with one site left out at a time, as configs by sites."""
        sample, sites = self._pool.sample, np.arange(len(self._parts))
        assert sample.parts is not None
        metrics = [m for m in self._of.metrics.values() if m.pooled and not m.influence]
        step, values = max(1, CELLS_AT_ONCE // sample.outputs[..., 0].size), []
        for first in sites[::step]:
            kept = sample.parts[:, None] != sites[first : first + step]
            reweighted = replace(sample, weightings=kept.astype(float))
            values.append([metric.score(reweighted) for metric in metrics])
        return {m.name: np.hstack(each) for m, *each in zip(metrics, *values, strict=True)}

    def _of_units(self, metric: Metric, folds: Floats | None) -> Floats:
        """Evaluate the metric's influence function, and sum it over each patient's rows.

        The result is configs by patients.
        """
        assert metric.influence
        of, parts = self._of, [self._pool] if metric.pooled else self._parts
        values, weights = np.zeros((1, 1)), np.ones(1)
        if folds is not None and not metric.pooled:
            values, weights = folds[:, : len(parts)], self._weights[metric.name][: len(parts)]
        shares = shares_of_defined(values, weights)
        # Influences are centred within their fold, which drops the variance between folds, so that
        # is added back here. For sites, `_of_sites` adds it instead.
        hidden = values - mean_defined(values, weights)[:, None]
        hidden *= 0 if of.by_site else 1 / max(len(of.units_in_strata) - 1, 1)
        each = []
        for position, part in enumerate(parts):
            strata = of.strata[part.rows]
            rows = metric.influence(part.sample)
            rows = rows + hidden[:, [position]] / np.bincount(strata)[strata]
            bessel = np.sqrt(1 + 1 / np.maximum(of.rows_in_strata[strata] - 1, 1))
            each.append(rows * bessel * shares[:, [position]])
        units = np.concatenate([part.units for part in parts])
        return sum_by_unit(np.nan_to_num(np.hstack(each)), units)


def _compressed(influences: Floats) -> Floats:
    """Reduce each config's influence values to at most `MAX_INFLUENCES`, by a random projection.

    Each config's variance, the sum of their squares, is kept exactly, and covariances roughly.
    """
    units = influences.shape[1]
    if units <= MAX_INFLUENCES:
        return influences
    signs = np.random.default_rng(0).choice([-1, 1], units)
    short = sum_by_unit(influences * signs, np.arange(units) % MAX_INFLUENCES)
    scale = np.linalg.norm(influences, axis=1) / np.linalg.norm(short, axis=1)
    return np.asarray(short * np.nan_to_num(scale)[:, None])
