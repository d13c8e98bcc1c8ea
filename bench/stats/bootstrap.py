"""A bootstrap over patients. Whole groups are drawn, and one draw serves every repeat."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints
from bench.metrics import Metric, Sample
from bench.stats.tested import Tested

DRAWS = 1000
FEWER_DRAWS = 400  # Enough for a standard error, and for large tables.
LARGE = 1000  # Rows.
# A larger class is thinned to this many rows, but keeps enough units to show their spread.
MOST_ROWS_A_CLASS = 2000
FEWEST_UNITS_A_CLASS = 200
_CELLS_AT_ONCE = 4_000_000


class Bootstrap:
    """Draws for the given rows. The same rows get the same draws, in any run.

    Where a class is thinned to a share f, a kept unit stands for 1 / f units and its weight
    varies only sqrt(f) times as much, so that the draws spread as those of all rows would.
    """

    def __init__(self, strata: Ints, units: Ints) -> None:
        self._strata, self._units = strata, units
        self.draws = DRAWS if len(units) <= LARGE else FEWER_DRAWS

    @cached_property
    def _sample(self) -> tuple[Ints, Floats, Ints]:
        """Return the kept units, the share kept of each one's stratum, and the draws' counts."""
        random = np.random.default_rng(0)
        units, unit_of_row, sizes = np.unique(self._units, return_inverse=True, return_counts=True)
        rarity = np.argsort(np.argsort(np.bincount(self._strata)))
        rarest = np.full(len(units), len(rarity))
        np.minimum.at(rarest, unit_of_row, rarity[self._strata])
        shares = np.zeros(len(units))
        for stratum in np.unique(rarest):
            members = np.flatnonzero(rarest == stratum)
            wanted = MOST_ROWS_A_CLASS * len(members) // sizes[members].sum()
            kept = random.permutation(members)[: max(wanted, FEWEST_UNITS_A_CLASS)]
            shares[kept] = len(kept) / len(members)
        n = int((shares > 0).sum())
        drawn = random.integers(n, size=(self.draws, n)) * self.draws
        counts = np.bincount((drawn + np.arange(self.draws)[:, None]).ravel(), None, n * self.draws)
        return units[shares > 0], shares[shares > 0, None], counts.reshape(n, self.draws)

    def replicates(self, part: Tested, metrics: dict[str, Metric]) -> dict[str, Floats]:
        """Return how far each draw moves each metric, as configs by draws."""
        weights = self._weights(self._sample[2][:, :FEWER_DRAWS])
        blocks = [[m.score(each) for m in metrics.values()] for each in self._blocks(part, weights)]
        values = np.concatenate(blocks, axis=1)
        return dict(zip(metrics, values[..., 1:] - values[..., :1], strict=True))

    def in_and_out_of_bag(self, parts: Sequence[Tested], metric: Metric) -> tuple[Floats, Floats]:
        """Return how far the estimate moves on the rows drawn, and on those left out."""
        counts = self._sample[2]
        left_out = counts == 0
        weights = self._weights(np.hstack([counts, left_out / max(left_out.mean(), 1e-9)]))
        total, defined = np.zeros(1), np.zeros(1)
        for part in [Tested.pool(parts)] if metric.trials else parts:
            values = np.concatenate([metric.score(each) for each in self._blocks(part, weights)])
            total, defined = total + np.nan_to_num(values), defined + ~np.isnan(values)
        values = total / defined
        moves = values[:, 1:] - values[:, :1]
        return moves[:, : self.draws], moves[:, self.draws :]

    def _weights(self, counts: Ints | Floats) -> Floats:
        """Return units by weightings. The first weighting is that of the data as they are."""
        shares = self._sample[1]
        extra = np.hstack([np.zeros_like(shares), counts - 1])
        return np.asarray((1 + np.sqrt(shares) * extra) / shares)

    def _blocks(self, part: Tested, weights: Floats) -> Iterator[Sample]:
        units = self._sample[0]
        kept = np.isin(part.units, units)
        of_rows = weights[np.searchsorted(units, part.units[kept])]
        step = max(1, _CELLS_AT_ONCE // max(of_rows.size, 1))
        for first in range(0, len(part.sample.outputs), step):
            yield part.sample.take(kept, of_rows, slice(first, first + step))
