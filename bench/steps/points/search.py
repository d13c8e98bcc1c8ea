"""Finds the few items, and their whole-number points, that come closest to given scores.

It works on the items' covariance matrix, so its time does not depend on the number of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.steps.points.candidates import Candidates
from bench.steps.points.reference import Reference

_MAX_PASSES = 4
_MIN_GAIN = 0.005  # The share of the scores' variance that a item must add.
_ROUNDING_LOSS = 0.02  # The share of the explained variance that smaller points may cost.


@dataclass(frozen=True, eq=False)
class Search:
    """A weighted least-squares problem: to imitate a reference model's scores with items."""

    among: Floats  # The items' covariance matrix.
    with_scores: Floats  # Their covariances with the scores, which are scaled to a variance of 1.
    owners: Ints  # Each item's feature.
    is_level: Mask

    @classmethod
    def of(cls, features: Sequence[Candidates], reference: Reference) -> "Search":
        columns = np.vstack([*(feature.met for feature in features), reference.scores])
        covariances = np.cov(columns, aweights=reference.variances)
        with_scores = covariances[-1, :-1] / (np.sqrt(covariances[-1, -1]) or np.inf)
        owners = np.repeat(np.arange(len(features)), [len(feature.met) for feature in features])
        is_level = np.array([feature.values is None for feature in features])[owners]
        return cls(covariances[:-1, :-1], with_scores, owners, is_level)

    def points(self, max_items: int, max_points: int) -> Ints:
        """Return the points for meeting each item. At most `max_items` are not 0."""
        points = np.zeros(len(self.owners), np.int64)
        if chosen := self._select(max_items, max_points):
            points[chosen] = self._round(chosen, max_points)
        return points

    def _select(self, max_items: int, max_points: int) -> list[int]:
        """Choose items by forward selection, and then try to replace each by a better one."""
        chosen: list[int] = []
        for _ in range(_MAX_PASSES):
            before = {*chosen}
            while len(chosen) < max_items and (best := self._best_addition(chosen, max_points)):
                chosen += best
            for item in list(chosen):
                chosen.remove(item)
                chosen += self._best_addition(chosen, max_points)
            if {*chosen} == before:
                break
        return sorted(chosen)

    def _best_addition(self, chosen: list[int], max_points: int) -> list[int]:
        """Return the item that adds most to those chosen, or none if none adds enough."""
        shared = self.among[chosen]
        explained = np.linalg.solve(shared[:, chosen], shared)
        own = self.among.diagonal() - (shared * explained).sum(axis=0)
        left = self.with_scores - self.with_scores[chosen] @ explained
        # Each cut-off of a number is worth a point at least.
        uses = np.bincount(self.owners[chosen], minlength=self.owners[-1] + 1)[self.owners]
        is_allowed = (own > 1e-9) & (self.is_level | (uses < max_points))
        gains = left**2 / np.where(is_allowed, own, np.inf)
        best = int(gains.round(12).argmax())  # Of equal items, the first on any machine.
        return [best] if gains[best] > _MIN_GAIN else []

    def _round(self, chosen: list[int], max_points: int) -> Ints:
        """Return the smallest whole-number points that are nearly as good as the best ones."""
        among, with_scores = self.among[np.ix_(chosen, chosen)], self.with_scores[chosen]
        exact: Floats = np.asarray(np.linalg.solve(among, with_scores))
        bands = self._bands(chosen)

        def widest(points: Floats) -> Floats:
            """Return the most points that one feature can earn, for each row of points."""
            return np.asarray(np.ptp(bands @ points.T, axis=1).max(axis=0))

        def explained(points: Floats) -> Floats:
            variances = (points @ among * points).sum(axis=1)
            return np.asarray((points @ with_scores) ** 2 / variances.clip(min=1e-300))

        tops = np.arange(0.75, max_points + 0.5, 0.125)
        tried = np.rint(tops[:, None] * exact / widest(exact[None]))
        sizes = widest(tried)
        fits = np.where(sizes <= max_points, explained(tried), 0)
        good = np.flatnonzero(fits >= (1 - _ROUNDING_LOSS) * fits.max())
        points = tried[min(good, key=lambda k: (sizes[k], -fits[k]))].astype(np.int64)
        return np.asarray(points // max(np.gcd.reduce(points), 1))

    def _bands(self, chosen: list[int]) -> Floats:
        """Return features by bands by items: 1 where a value in that band meets the item."""
        owners, positions = self.owners[chosen], np.arange(len(chosen))
        met = np.where(self.is_level[chosen], np.eye(len(chosen)), positions[:, None] >= positions)
        met = np.vstack([np.zeros(len(chosen)), met])
        return np.asarray(met * (np.unique(owners)[:, None, None] == owners))
