"""A cluster bootstrap of the test predictions, for metrics with no formula for their variance.

It resamples independent units: groups of rows, such as patients, or else single rows. Every repeat
of a cross-validation uses the same bootstrap samples.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.metrics import Metric, Sample
from bench.stats.partition import Partition
from bench.stats.tested import Tested

SAMPLES = 128
SAMPLES_OF_ONE_PART = 400  # On a single test set, the interval rests on the bootstrap alone.
# For speed, a larger class is subsampled to this many rows, but keeps at least this many units.
MAX_ROWS_PER_CLASS = 2000
MIN_UNITS_PER_CLASS = 200
CELLS_AT_ONCE = 4_000_000


class Bootstrap:
    """Bootstrap samples of the tested patients. The same rows get the same samples in any run.

    A large class is subsampled to a share f of its patients. Each one kept then has the weight 1 /
    f, and that weight's variation is scaled by sqrt(f), so that the bootstrap variance is that of
    the whole class.
    """

    def __init__(self, of: Partition) -> None:
        tested = of.times_tested > 0
        self._strata, self._units = of.strata[tested], of.units[tested]
        self._samples = SAMPLES_OF_ONE_PART if of.method == "single" else SAMPLES

    @cached_property
    def _resampling_weights(self) -> tuple[Mask, Ints, Floats]:
        """Draw the bootstrap samples, as weights on the patients that subsampling keeps.

        Returns a mask of the kept patients, their ids, and a row of weights for each. The first
        column is for the original sample, and each further one for a bootstrap sample.
        """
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

    def deviations(
        self,
        parts: Sequence[Tested],
        metrics: list[Metric],
        weights: Mapping[str, Floats],
        factors: Mapping[str, Floats],
    ) -> dict[str, Floats]:
        """Return each metric's bootstrap estimates minus its original estimate.

        The estimate is a mean over the test folds in `parts`, and each array is configs by
        bootstrap samples. By the metric's name, `weights` may give each fold's weight in that mean,
        and `factors` a multiplier of the deviations, as configs by folds.
        """
        total, defined = np.zeros(1), np.zeros(1)
        for position, part in enumerate(parts if metrics else ()):
            values = np.hstack([[m.score(each) for m in metrics] for each in self._blocks(part)])
            deviations = values[..., 1:] - values[..., :1]
            for of_metric, metric in zip(deviations, metrics, strict=True):
                of_metric *= factors[metric.name][:, [position]] if metric.name in factors else 1
            own = [weights[m.name][position] if m.name in weights else 1.0 for m in metrics]
            weight = np.reshape(own, (-1, 1, 1))
            total = total + weight * np.nan_to_num(deviations)
            defined = defined + weight * ~np.isnan(deviations)
        return dict(zip((metric.name for metric in metrics), total / defined, strict=False))

    def linear_deviations(self, influences: Floats) -> Floats:
        """Approximate a metric's bootstrap estimates minus its original one, without rescoring.

        `influences` has each patient's first-order effect on the estimate, as configs by patients.
        The result is configs by bootstrap samples.
        """
        is_kept, _, weights = self._resampling_weights
        return influences[:, is_kept] @ (weights[:, 1:] - weights[:, :1])

    def _blocks(self, part: Tested) -> Iterator[Sample]:
        _, units, weights = self._resampling_weights
        kept = np.isin(part.units, units)
        of_rows = weights[np.searchsorted(units, part.units[kept])]
        step = max(1, CELLS_AT_ONCE // max(of_rows.size, 1))
        for first in range(0, len(part.sample.outputs), step):
            yield part.sample.take(kept, of_rows, slice(first, first + step))
