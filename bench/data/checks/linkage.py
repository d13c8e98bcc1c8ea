"""Prepare columns for the search for nearly duplicate rows, and find the pairs to compare."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import log

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks.duplicates import LARGEST_SET

_MIN_INFORMATION = log(8)  # Two rows share a measurement's value at most one time in eight.
_MAX_COLUMNS = 32  # Of measurements, and again of the other columns.
_MIN_UNEXPLAINED = 0.15  # A column with less variance of its own may be computed from the others.
_MAX_ROWS_CORRELATED = 2_000
_QUANTILE_BINS = 8
_ROUND_STEPS = np.array([0.001, 0.01, 0.1, 0.5, 1, 5, 10, 100, 1000])
_BLOCKING_KEYS = 24


@dataclass(frozen=True, eq=False)
class CodedColumn:
    """A column encoded as integers, with how rare each value is, for comparing pairs of rows."""

    codes: Ints
    missing: int  # The code of a missing value.
    information: float  # Minus the log of the probability that two rows share a value.
    is_measured: bool
    # The rest have an entry for each code.
    rarity: Floats  # Minus the log of the value's frequency.
    strata: Ints  # The permutation test shuffles values only within a stratum.
    rarity_in_stratum: Floats
    ranks: Floats  # Centred, and 0 for a missing value.

    def of_rows(self, rows: Ints) -> "CodedColumn":
        """Return some rows of the column. Its values stay as rare as they are in all rows."""
        return replace(self, codes=self.codes[rows])

    def shuffled(self, generator: np.random.Generator) -> "CodedColumn":
        """Return the column with its values permuted among similar ones, for a permutation test.

        A column that is not a measurement, such as a category, is returned unchanged.
        """
        if not self.is_measured:
            return self
        rows = generator.permutation(len(self.codes))
        # Codes in the order of their strata are dealt to the rows of each stratum at random.
        strata = self.strata[self.codes].astype(np.int16)
        codes = np.empty_like(self.codes)
        codes[rows[strata[rows].argsort(kind="stable")]] = self.codes[strata.argsort(kind="stable")]
        return replace(self, codes=codes)


def is_measurement(values: Floats) -> bool:
    """Return whether a column of numbers has so many values that rows seldom share one."""
    counts = np.unique_counts(values[~np.isnan(values)]).counts
    return len(counts) > 1 and _information(counts) >= _MIN_INFORMATION


def _information(counts: Ints) -> float:
    return -log(((counts / counts.sum()) ** 2).sum())


def coded_columns(columns: Iterable[Floats], is_category: Sequence[bool]) -> list[CodedColumn]:
    """Encode the columns for comparing rows, leaving out constant and redundant ones.

    A measurement is redundant if others determine it, as weight and height determine BMI.
    """
    measured: list[CodedColumn] = []
    others: list[CodedColumn] = []
    for values, category in zip(columns, is_category, strict=True):
        if len(measured) == _MAX_COLUMNS:
            break
        if len(others) == _MAX_COLUMNS and (category or not is_measurement(values)):
            continue
        if np.fmin.reduce(values) < np.fmax.reduce(values):
            column = _coded(values, category)
            (measured if column.is_measured else others).append(column)
    return _not_determined([*others, *measured]) if measured else others


def _coded(values: Floats, is_category: bool) -> CodedColumn:
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    missing = len(distinct) - int(np.isnan(distinct[-1]))
    distinct, counts = distinct[:missing], counts[:missing]
    quantiles = (counts.cumsum() - counts / 2) / counts.sum()
    information = _information(counts)
    strata = _strata(distinct, counts, quantiles)
    sizes = np.bincount(strata, counts)[strata]
    return CodedColumn(
        codes=codes,
        missing=missing,
        information=information,
        is_measured=not is_category and information >= _MIN_INFORMATION,
        rarity=np.log(counts.sum() / counts),
        strata=np.append(strata, -1),
        rarity_in_stratum=np.log(np.maximum(sizes - 1, 1) / np.maximum(counts - 1, 1)),
        ranks=np.append(quantiles - 0.5, 0),
    )


def _strata(distinct: Floats, counts: Ints, quantiles: Floats) -> Ints:
    """Group a column's distinct values by size and roundness, to be shuffled within the groups.

    A very frequent value gets a group of its own. Some rows are rounded more than others, and some
    hold a default value in many columns. Such rows agree more often, and must still do so after
    shuffling.
    """
    multiples = distinct[:, None] / _ROUND_STEPS
    roundness = (np.abs(multiples - multiples.round()) < 1e-6).sum(axis=1)
    strata = (quantiles * _QUANTILE_BINS).astype(np.int64) + _QUANTILE_BINS * roundness
    typical = np.median(np.repeat(counts, counts))
    spikes = np.flatnonzero(counts > max(3 * typical, min(LARGEST_SET, counts.sum() / 20)))
    strata[spikes] = strata.max() + 1 + np.arange(len(spikes)) % 10_000
    return np.asarray(strata)


def _not_determined(columns: Sequence[CodedColumn]) -> list[CodedColumn]:
    """Return the columns, without each measurement that columns of fewer values can predict.

    The prediction is a linear regression on ranks.
    """
    columns = sorted(columns, key=lambda column: (column.is_measured, column.information))
    codes = [column.codes[:_MAX_ROWS_CORRELATED] for column in columns]
    ranks = np.column_stack([each.ranks[own] for each, own in zip(columns, codes, strict=True)])
    present = np.column_stack(codes) != [column.missing for column in columns]
    squares = (ranks**2).T @ present  # Each pair of columns is compared where both are present.
    residual = ranks.T @ ranks / np.sqrt(np.maximum(squares * squares.T, 1e-12))
    kept = []
    for at, column in enumerate(columns):
        is_new = residual[at, at] > _MIN_UNEXPLAINED
        if is_new:  # One step of Gaussian elimination takes this column out of the others.
            residual = residual - np.outer(residual[at], residual[at]) / residual[at, at]
        if is_new or not column.is_measured:
            kept.append(column)
    return kept


def neighbouring_pairs(columns: Sequence[CodedColumn]) -> Ints:
    """Return candidate pairs of nearly duplicate rows, found by blocking as in record linkage.

    The rows are sorted by a blocking key, and neighbours with equal keys are paired. A key is a few
    random columns, enough that few rows share it by chance. Several keys are tried.
    """
    generator, rows = np.random.default_rng(0), len(columns[0].codes)
    information = np.array([column.information for column in columns])
    enough = min(log(rows) + 1, information.sum() / 2)
    orders = (generator.permutation(len(columns)) for _ in range(_BLOCKING_KEYS))
    keys = {frozenset(o[: information[o].cumsum().searchsorted(enough) + 1]) for o in orders}
    factors = generator.integers(0, 2**63, len(columns), np.uint64) * np.uint64(2) + np.uint64(1)
    hashed = [each.codes.astype(np.uint64) * k for each, k in zip(columns, factors, strict=True)]
    found = []
    for key in keys:
        hashes = np.add.reduce([hashed[at] for at in key])
        order = hashes.argsort(kind="stable")
        equal = np.flatnonzero(np.diff(hashes[order]) == 0)
        first, second = order[equal], order[equal + 1]
        found.append(np.minimum(first, second) * rows + np.maximum(first, second))
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), rows))
