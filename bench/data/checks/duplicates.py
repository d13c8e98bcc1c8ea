"""Identical rows: finding them, judging whether they are copies, and keeping them together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bench.arrays import Floats, Hashes, Ints, Mask, hash_cells
from bench.data.columns.coding import by_first_row

LARGEST_SET = 20  # More identical rows than this are a common profile, not copies.
_SHUFFLES = 30


@dataclass(frozen=True)
class Evidence:
    repeats: int  # Rows whose features repeat an earlier row's.
    by_chance: float
    spread: float

    @property
    def shows_copies(self) -> bool:
        enough = max(1.5 * self.by_chance, self.by_chance + 3 * self.spread)
        return self.repeats > self.by_chance and self.repeats >= enough


def _hash(values: Floats, position: int) -> Hashes:
    """A row's hash is the sum over its columns. Adding zero makes -0 equal to 0."""
    return hash_cells(values + 0.0, np.uint64((position + 1) * 0x9E3779B97F4A7C15 % 2**64))


def _row_hashes(columns: Sequence[Floats]) -> Hashes:
    total = np.zeros(len(columns[0]), np.uint64)
    for position, values in enumerate(columns):
        total += _hash(values, position)
    return total


def _repeats(hashes: Hashes) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))


def identical_sets(columns: Sequence[Floats]) -> Ints:
    """One number for each set of identical rows."""
    return by_first_row(_row_hashes(columns).view(np.int64))


def first_of_each(sets: Ints) -> Mask:
    first = np.zeros(len(sets), bool)
    first[np.unique(sets, return_index=True)[1]] = True
    return first


def weigh(columns: Sequence[Floats]) -> Evidence:
    """Count the repeats, and again with the column that has the most values shuffled."""
    hashes = _row_hashes(columns)
    richest = max(range(len(columns)), key=lambda at: pl.Series(columns[at]).n_unique())
    own = _hash(columns[richest], richest)
    rest, generator = hashes - own, np.random.default_rng(0)
    counts = [_repeats(rest + generator.permutation(own)) for _ in range(_SHUFFLES)]
    return Evidence(_repeats(hashes), float(np.mean(counts)), float(np.std(counts, ddof=1)))


def without_common_profiles(sets: Ints) -> Ints:
    common = np.bincount(sets)[sets] > LARGEST_SET
    return by_first_row(np.where(common, -1 - np.arange(len(sets)), sets))


def components(groups: Ints, sets: Ints) -> Ints:
    """Rows that a chain of shared groups and shared sets connects get one number."""
    parent = list(range(int(groups.max()) + 1))

    def root(group: int) -> int:
        while parent[group] != group:
            parent[group] = group = parent[parent[group]]
        return group

    leaders = groups[np.unique(sets, return_index=True)[1]][sets]
    apart = leaders != groups
    for one, other in zip(leaders[apart].tolist(), groups[apart].tolist(), strict=True):
        parent[root(one)] = root(other)
    return by_first_row(np.array([root(group) for group in range(len(parent))])[groups])


def straddling(sets: Ints, parts: Ints) -> int:
    """How many sets have rows in more than one part."""
    first = parts[np.unique(sets, return_index=True)[1]][sets]
    return len(np.unique(sets[parts != first]))
