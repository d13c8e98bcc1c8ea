"""A bootstrap over patients. Whole groups are drawn, and one draw serves every repeat."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.metrics import Scorer, score_counts
from bench.warehouse.statistics.measures import measure, proportions
from bench.warehouse.statistics.tested import Tested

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

    def __init__(self, rows: Ints, labels: Ints, units: Ints, sensitivity: float) -> None:
        self._labels, self._units, self._sensitivity = labels[rows], units[rows], sensitivity
        self.draws = DRAWS if len(rows) <= LARGE else FEWER_DRAWS

    @cached_property
    def _sample(self) -> tuple[Ints, Floats, Ints]:
        """The kept units, the share kept of each one's class, and how often each is drawn."""
        random = np.random.default_rng(0)
        units, unit_of_row, sizes = np.unique(self._units, return_inverse=True, return_counts=True)
        rarity = np.argsort(np.argsort(np.bincount(self._labels)))
        rarest = np.full(len(units), len(rarity))
        np.minimum.at(rarest, unit_of_row, rarity[self._labels])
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

    def replicates(self, part: Tested, metrics: Sequence[str]) -> dict[str, Floats]:
        """For each metric, how far each draw moves it: configs by draws."""
        counts = self._sample[2]
        weights = self._weights(counts[:, :FEWER_DRAWS])
        blocks = [
            [measure(scorer, metric, self._sensitivity) for metric in metrics]
            for scorer in self._scorers(part, weights)
        ]
        values = np.concatenate(blocks, axis=1)
        return dict(zip(metrics, values[..., 1:] - values[..., :1], strict=True))

    def in_and_out_of_bag(self, parts: Sequence[Tested], metric: str) -> tuple[Floats, Floats]:
        """How far the estimate moves on the rows drawn, and on those left out."""
        counts = self._sample[2]
        left_out = counts == 0
        weights = self._weights(np.hstack([counts, left_out / max(left_out.mean(), 1e-9)]))
        pooled = metric in proportions(parts[0].probabilities.shape[-1])
        total, defined = np.zeros(1), np.zeros(1)
        for part in parts:
            scorers = self._scorers(part, weights)
            if pooled:
                total = total + np.concatenate([each.confusion for each in scorers], axis=2)
            else:
                values = np.concatenate([each.score(metric) for each in scorers])
                total, defined = total + np.nan_to_num(values), defined + ~np.isnan(values)
        values = score_counts(metric, total) if pooled else total / defined
        moves = values[:, 1:] - values[:, :1]
        return moves[:, : self.draws], moves[:, self.draws :]

    def _weights(self, counts: Ints | Floats) -> Floats:
        """Units by weightings. The first weighting is that of the data as they are."""
        shares = self._sample[1]
        extra = np.hstack([np.zeros_like(shares), counts - 1])
        return np.asarray((1 + np.sqrt(shares) * extra) / shares)

    def _scorers(self, part: Tested, weights: Floats) -> Iterator[Scorer]:
        units = self._sample[0]
        kept = np.isin(part.units, units)
        of_rows = weights[np.searchsorted(units, part.units[kept])]
        step = max(1, _CELLS_AT_ONCE // max(of_rows.size, 1))
        for first in range(0, len(part.predicted), step):
            block = slice(first, first + step)
            yield Scorer(
                part.labels[kept],
                part.probabilities[block, kept],
                part.predicted[block, kept],
                of_rows,
            )
