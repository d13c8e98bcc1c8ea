"""Detect a column that identifies patients: rows with the same value in it are unusually alike.

The likeness in a measurement is 1 - (mean squared difference between rows with the same value) /
(that between rows with adjacent values). It is near 0 for a column such as age, as rows of adjacent
ages are as alike as rows of the same age.
"""

from collections.abc import Sequence
from math import log

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.data.checks import duplicates
from bench.outcomes import Outcome

_MIN_PATIENTS = 5
_P_VALUE = 1e-5  # Of a false stop, over all of a table's columns.
_MAX_ROWS = 20_000
_MAX_MEASUREMENTS = 32
_MANY_PATIENTS, _FEW_VISITS, _MANY_VISITS = 10, 15, 50


class Likeness:
    """Tests whether a column identifies patients, by how alike the rows that share a value are."""

    def __init__(
        self,
        features: Sequence[Floats],
        numbers: Sequence[Floats],
        outcome: Outcome,
        near_copies: Ints | None = None,
    ) -> None:
        """Draw a sample of the rows to test on. `numbers` are the numeric ones among `features`."""
        self._random = np.random.default_rng(0)
        rows = self._random.permutation(len(outcome))[:_MAX_ROWS]
        # Copies of a row share every value, and have a check of their own.
        sets = duplicates.identical_sets([column[rows] for column in features])
        sets = (
            duplicates.without_common_profiles(sets) if near_copies is None else near_copies[rows]
        )
        self._rows = rows[duplicates.first_of_each(sets)]
        self._strata = outcome.strata[self._rows]
        self._shares = np.bincount(self._strata) / len(self._rows)
        self._limit = _P_VALUE / len(features)
        self._measurements: list[Floats] = []
        ranks: list[Floats] = []
        for at in self._random.permutation(len(numbers)):
            if len(ranks) < _MAX_MEASUREMENTS and (own := self._ranks(numbers[at])) is not None:
                self._measurements.append(numbers[at])
                ranks.append(own)
        self._cells = np.column_stack([*ranks, np.eye(len(self._shares))[self._strata]])

    def _ranks(self, column: Floats) -> Floats | None:
        """Return a measurement's ranks, from 0 to 1, or None if most rows hold one value."""
        values = column[self._rows]
        missing = np.isnan(values)
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(counts) < _MIN_PATIENTS or counts.max() > len(values) / 2:
            return None
        ranks = (counts.cumsum() - counts / 2)[codes] / (~missing).sum()
        return np.where(missing, self._random.random(len(values)), ranks)

    def of(self, column: Floats, ordered: bool, is_identifier: bool = False) -> float:
        """Score how strongly a column looks like a patient identifier, or return 0 if it does not.

        The score is how alike the rows that share a value are, in outcome and measurements.
        `ordered` says that the column is numeric, and `is_identifier` that it is already known to
        be some ID.
        """
        values = column[self._rows]
        order = values.argsort(kind="stable")[: np.count_nonzero(~np.isnan(values))]
        repeats = np.diff(values[order]) == 0
        pairs = int(repeats.sum())
        count = len(order) - pairs
        if count < _MIN_PATIENTS or pairs < _MIN_PATIENTS:
            return 0.0
        cells, width = self._cells[order], len(self._measurements)
        within, near, apart, trend = (
            np.append(each[:width], each[width:].sum())
            for each in _mean_squared_differences(cells, repeats)
        )
        near = np.minimum(near, apart) if ordered else apart
        likeness = (1 - within / np.maximum(near, 1e-12)).clip(0)
        # What rises or falls with the column is no evidence, and neither is the column itself.
        likeness[(near <= apart / 2) | (ordered & (trend > apart / 2))] = 0
        others = np.flatnonzero([each is not column for each in self._measurements])
        outcome, measured = float(likeness[-1]), likeness[others]
        # A category has few values, or many rows of each, or one value that is far the commonest.
        few = count < _MANY_PATIENTS and not is_identifier
        largest = np.diff(np.flatnonzero(np.r_[True, ~repeats, True])).max()
        is_category = not is_identifier and (
            len(order) > _MANY_VISITS * count or largest > len(order) * max(0.15, 3 / count)
        )
        # Large sets with one outcome, and no other likeness, are a finer coding of the outcome.
        small = is_identifier or (not few and len(order) <= _FEW_VISITS * count)
        one_outcome = outcome >= 0.9 and (small or (measured >= 0.25).sum() >= 3)
        by_outcome = one_outcome or (outcome >= 0.3 and (measured >= 0.7).sum() >= 3)
        if by_outcome and not is_category:
            strata = self._strata[order]
            usual = 1 - near[-1] / apart[-1]
            odds = self._log_likelihood(strata, repeats, outcome) - self._log_likelihood(
                strata, repeats, usual
            )
            if odds > -log(self._limit):
                return outcome + float(measured.sum())
        if (measured >= 0.5).sum() >= 3 and measured.mean() >= (0.7 if few or is_category else 0.5):
            ratio = within[others].sum() / near[others].sum()
            if _p_value(cells[:, others], ratio, count, pairs) < self._limit:
                return outcome + float(measured.sum())
        return 0.0

    def _log_likelihood(self, strata: Ints, repeats: Mask, copied: float) -> float:
        """Return the log likelihood of the outcomes of the rows that repeat an identifier.

        In the model, such a row copies the previous row's outcome with the probability `copied`,
        and otherwise has a random one. `strata` has the outcomes, sorted by the identifier.
        """
        before, after, copied = strata[:-1][repeats], strata[1:][repeats], min(copied, 0.98)
        return float(np.log(copied * (before == after) + (1 - copied) * self._shares[after]).sum())


def _mean_squared_differences(cells: Floats, repeats: Mask) -> tuple[Floats, ...]:
    """Return four mean squared differences between rows, for each column of `cells`.

    The rows are sorted by a possible identifier, and `repeats` marks where it equals that of the
    next row. The results are for rows with the same identifier, for rows with adjacent identifiers,
    for any two rows, and for the part of that which a linear trend in the identifier explains.
    """
    starts = np.flatnonzero(np.append(True, ~repeats))
    sizes = np.diff(starts, append=len(cells))
    means = np.add.reduceat(cells, starts) / sizes[:, None]
    spreads = np.add.reduceat(cells**2, starts) / sizes[:, None] - means**2
    steps = np.diff(means, axis=0) ** 2 + spreads[1:] + spreads[:-1]
    near = np.average(steps, axis=0, weights=sizes[1:] + sizes[:-1] - 2)  # Where values repeat.
    place = starts + (sizes - len(cells)) / 2
    trend = 2 * ((sizes * place) @ means) ** 2 / (sizes @ place**2) / len(cells)
    return 2 * (sizes @ spreads) / repeats.sum(), near, 2 * cells.var(axis=0, ddof=1), trend


def _p_value(cells: Floats, ratio: float, count: int, pairs: int) -> float:
    """Return the p-value that rows with one identifier are this alike by chance.

    It is a one-way ANOVA over `count` identifiers, pooled over the columns of `cells`, with Box's
    correction. `ratio` is the variance within identifiers over that between them, and `pairs` is
    the degrees of freedom within.
    """
    from scipy.special import betainc

    covariance = np.cov(cells.T)
    independent = np.trace(covariance) ** 2 / (covariance**2).sum()
    share = np.clip(ratio * pairs / (len(cells) - 1), 0, 1)
    return float(betainc(independent * pairs / 2, independent * (count - 1) / 2, share))
