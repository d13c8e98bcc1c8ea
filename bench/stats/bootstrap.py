"""A bootstrap over patients. Whole groups are drawn, and one sample serves every repeat."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.metrics import Metric, Sample
from bench.stats.partition import Partition
from bench.stats.tested import Tested

SAMPLES = 128
SAMPLES_OF_ONE_PART = 400  # There the bootstrap stands alone, and a reader may redo it.
# A larger class is thinned to this many rows, but keeps enough units to show their spread.
MAX_ROWS_PER_CLASS = 2000
MIN_UNITS_PER_CLASS = 200
CELLS_AT_ONCE = 4_000_000


class Bootstrap:
    """Bootstrap samples of the tested rows. The same rows get the same samples, in any run.

    Where a class is thinned to a share f, a kept unit stands for 1 / f units and its weight
    varies only sqrt(f) times as much, so that the samples spread as those of all rows would.
    """

    def __init__(self, of: Partition) -> None:
        tested = of.times_tested > 0
        self._strata, self._units = of.strata[tested], of.units[tested]
        self._samples = SAMPLES_OF_ONE_PART if of.method == "single" else SAMPLES

    @cached_property
    def _drawn(self) -> tuple[Mask, Ints, Floats]:
        """Return which units are kept, their numbers, and their weights: plain, then by sample."""
        random = np.random.default_rng(0)
        units, unit_of_row, sizes = np.unique(self._units, return_inverse=True, return_counts=True)
        rarity = np.argsort(np.argsort(np.bincount(self._strata)))
        rarest = np.full(len(units), len(rarity))
        np.minimum.at(rarest, unit_of_row, rarity[self._strata])
        shares = np.zeros(len(units))
        for stratum in np.unique(rarest):
            members = np.flatnonzero(rarest == stratum)
            wanted = MAX_ROWS_PER_CLASS * len(members) // sizes[members].sum()
            kept = random.permutation(members)[: max(wanted, MIN_UNITS_PER_CLASS)]
            shares[kept] = len(kept) / len(members)
        n, samples = int((shares > 0).sum()), self._samples
        drawn = random.integers(n, size=(samples, n)) * samples
        counts = np.bincount((drawn + np.arange(samples)[:, None]).ravel(), None, n * samples)
        extra = np.hstack([np.zeros((n, 1)), counts.reshape(n, samples) - 1])
        share = shares[shares > 0, None]
        return shares > 0, units[shares > 0], np.asarray((1 + np.sqrt(share) * extra) / share)

    def moves(
        self,
        parts: Sequence[Tested],
        metrics: list[Metric],
        weights: Mapping[str, Floats],
        factors: Mapping[str, Floats],
    ) -> dict[str, Floats]:
        """Return how far each sample moves each metric's mean over the parts: configs by samples.

        `weights` has a metric's weight of each part, which is 1 by default. `factors` scales a
        metric's moves in each part, and is configs by parts.
        """
        total, defined = np.zeros(1), np.zeros(1)
        for position, part in enumerate(parts if metrics else ()):
            values = np.hstack([[m.score(each) for m in metrics] for each in self._blocks(part)])
            moves = values[..., 1:] - values[..., :1]
            for of_metric, metric in zip(moves, metrics, strict=True):
                of_metric *= factors[metric.name][:, [position]] if metric.name in factors else 1
            own = [weights[m.name][position] if m.name in weights else 1.0 for m in metrics]
            weight = np.reshape(own, (-1, 1, 1))
            total = total + weight * np.nan_to_num(moves)
            defined = defined + weight * ~np.isnan(moves)
        return dict(zip((metric.name for metric in metrics), total / defined, strict=False))

    def linear_moves(self, influences: Floats) -> Floats:
        """Return the moves that follow from influences, which are configs by units."""
        is_kept, _, weights = self._drawn
        return influences[:, is_kept] @ (weights[:, 1:] - weights[:, :1])

    def _blocks(self, part: Tested) -> Iterator[Sample]:
        _, units, weights = self._drawn
        kept = np.isin(part.units, units)
        of_rows = weights[np.searchsorted(units, part.units[kept])]
        step = max(1, CELLS_AT_ONCE // max(of_rows.size, 1))
        for first in range(0, len(part.sample.outputs), step):
            yield part.sample.take(kept, of_rows, slice(first, first + step))
