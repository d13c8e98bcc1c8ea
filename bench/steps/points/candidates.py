"""The items that a points score chooses from: round cut-offs of numbers, and common levels."""

from dataclasses import dataclass
from math import ceil, floor, log10
from statistics import NormalDist

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.privacy import MIN_PATIENTS

MAX_FEATURES = 50  # More are screened first.
MAX_LEVELS = 20
_FALSE_DISCOVERY_RATE = 0.2
_EDGES = np.linspace(0.05, 0.95, 10)  # One cut-off lies between each two of these quantiles.
_MIN_SHARE = 0.005  # Of the patients, on each side of a cut-off.
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Candidates:
    """The possible items of one feature. A row meets one if a column is at or above a cut-off."""

    columns: list[Ints]  # For each item. The commonest level also has those of the rare levels.
    cutoffs: Floats
    met: Mask  # Items by training rows.
    values: Floats | None = None  # Of a number.

    @classmethod
    def of(cls, rows: Floats, columns: Ints, groups: Ints | None) -> "Candidates":
        """Find a feature's items, from its one column or its one-hot columns.

        Enough patients meet each item, and enough do not, so that it may be published.
        """
        if len(columns) == 1:
            cutoffs = _cutoffs(values := rows[:, columns[0]], groups)
            return cls([columns] * len(cutoffs), cutoffs, values >= cutoffs[:, None], values)
        met = rows[:, columns].T == 1
        patients = _by_patient(np.maximum, met.T, groups).sum(axis=0)
        common = np.argsort(-patients, kind="stable")[:MAX_LEVELS]
        common = common[patients[common] >= MIN_PATIENTS]
        if len(common) < 2:
            return cls([], np.zeros(0), met[:0])
        met, others = met[common], common[1:]
        met[0] = ~met[1:].any(axis=0)
        each = [np.delete(columns, others), *columns[others, None]]
        return cls(each, np.ones(len(each)), met)


def screened(rows: Floats, sources: Ints, residuals: Floats) -> Ints:
    """Return the features to search among: all, or of very many those that go with the outcome.

    Benjamini and Hochberg's rule limits the false discoveries. The strongest features out of
    thousands would otherwise seem to predict the outcome by chance alone.
    """
    if len(features := np.unique(sources)) <= MAX_FEATURES:
        return features
    parts = np.array_split(rows, 1 + rows.size // _CELLS_AT_ONCE, axis=1)
    strength = np.zeros(features[-1] + 1)
    np.maximum.at(strength, sources, np.concatenate([_z(part, residuals) for part in parts]))
    best = np.argsort(-strength, kind="stable")[:MAX_FEATURES]
    p_values = np.array([2 * NormalDist().cdf(-z) for z in strength[best]])
    passes = p_values <= _FALSE_DISCOVERY_RATE * np.arange(1, len(best) + 1) / len(sources)
    return np.sort(best[: np.flatnonzero(passes).max(initial=-1) + 1])


def roundest(low: float, high: float) -> float:
    """Return the roundest number that is above `low` and at most `high`.

    A multiple of 100 is rounder than one of 50, and that than one of 10, 5, 1 or 0.5. Among
    equally round numbers, it is the one nearest the middle.
    """
    top = ceil(log10(max(abs(low), abs(high))))
    for exponent in range(top - 1, top - 16, -1):
        for digits in (10, 5):
            nearest = floor((low + high) / 2 / (digits * 10.0**exponent) + 0.5)
            for multiple in (nearest, nearest + 1, nearest - 1):
                # Read from text, it equals the same number in a user's file to the last bit.
                if low < (number := float(f"{multiple * digits}e{exponent}")) <= high:
                    return number
    return high


def common_levels(codes: Floats, groups: Ints | None) -> list[float]:
    """Return the codes of the levels that enough patients have for them to be published."""
    known = ~np.isnan(codes)
    if groups is not None:  # Each patient counts once for a level.
        codes = np.unique(np.column_stack([codes, groups])[known], axis=0)[:, 0]
    levels, patients = np.unique_counts(codes[known] if groups is None else codes)
    return list(levels[patients >= MIN_PATIENTS].tolist())


def shared_range(values: Floats, groups: Ints | None, share: float) -> tuple[float, float]:
    """Return the values that cut off this share of the patients at each end, but never too few."""
    lows, highs = (np.sort(_by_patient(each, values, groups)) for each in (np.minimum, np.maximum))
    least = max(MIN_PATIENTS, int(share * len(lows)))
    return (lows[least - 1], highs[-least]) if len(lows) >= least else (np.nan, np.nan)


def _cutoffs(values: Floats, groups: Ints | None) -> Floats:
    """Return a round cut-off near each decile, and one in each tail."""
    lowest, highest = shared_range(values, groups, _MIN_SHARE)
    if not lowest < highest:
        return np.zeros(0)
    inner = np.sort(values)[(_EDGES * len(values)).astype(int)].clip(lowest, highest)
    edges = np.unique([lowest, *inner, highest]).tolist()
    return np.array([*map(roundest, edges, edges[1:])])


def _by_patient(extreme: np.ufunc, values: Floats | Mask, groups: Ints | None) -> Floats:
    """Return each patient's lowest or highest values."""
    if groups is None:
        return np.asarray(values)
    order = np.argsort(groups, kind="stable")
    starts = np.unique(groups[order], return_index=True)[1]
    return np.asarray(extreme.reduceat(values[order], starts))


def _z(columns: Floats, residuals: Floats) -> Floats:
    """Return the size of each column's z statistic for a correlation with the residuals."""
    centred = columns - columns.mean(axis=0)
    error = np.linalg.norm(centred, axis=0) * residuals.std()
    return np.asarray(np.abs(residuals @ centred) / np.where(np.ptp(columns, 0), error, np.inf))
