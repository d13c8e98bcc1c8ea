"""Identical rows: finding them, judging whether they are copies, and keeping them together."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import polars as pl

from bench.arrays import Floats, Hashes, Ints, Mask, hash_cells
from bench.data.columns.coding import by_first_row
from bench.outcomes import Outcome

LARGEST_SET = 20  # More identical rows than this are a common profile, not copies.
# Duplicates are certainly copies if there are this many times more than by chance.
BEYOND_DOUBT = 5
_SHUFFLES = 30


def _hash(values: Floats, position: int) -> Hashes:
    """Hash one column's cells. Their sum over columns is a row's hash. Adding 0 turns -0 to 0."""
    return hash_cells(values + 0.0, np.uint64((position + 1) * 0x9E3779B97F4A7C15 % 2**64))


def row_hashes(columns: Sequence[Floats]) -> Hashes:
    """Return a hash of each row, which is equal for identical rows."""
    return reduce(np.add, map(_hash, columns, range(len(columns))))


def _repeats(hashes: Hashes) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))


def count_repeats(columns: Sequence[Floats]) -> int:
    """Return how many rows equal an earlier one, which is quicker than finding them."""
    return _repeats(row_hashes(columns))


def identical_sets(columns: Sequence[Floats]) -> Ints:
    """Return a group number for each row, which identical rows share."""
    return by_first_row(row_hashes(columns).view(np.int64))


def first_of_each(sets: Ints) -> Mask:
    """Return a mask of the first row of each group, given each row's group number."""
    return pl.Series(sets).is_first_distinct().to_numpy()


def measured_outcome(outcome: Outcome) -> list[Floats]:
    """Return the follow-up time or the continuous target, if the outcome has one."""
    observed = outcome.row_columns()
    return [observed[name] for name in ("follow_up", "actual_value") if name in observed]


def permutation_test(columns: Sequence[Floats]) -> tuple[bool, float]:
    """Test whether a table has more duplicate rows than chance explains.

    Returns the verdict, and the mean number of duplicates by chance. That is found by shuffling the
    column with the most distinct values.
    """
    hashes = row_hashes(columns)
    finest = max(range(len(columns)), key=lambda at: pl.Series(columns[at]).n_unique())
    own = _hash(columns[finest], finest)
    rest, generator = hashes - own, np.random.default_rng(0)
    counts = [_repeats(rest + generator.permutation(own)) for _ in range(_SHUFFLES)]
    repeats, by_chance = _repeats(hashes), float(np.mean(counts))
    enough = max(1.5 * by_chance, by_chance + 3 * float(np.std(counts, ddof=1)))
    return repeats > by_chance and repeats >= enough, by_chance


def without_common_profiles(sets: Ints) -> Ints:
    """Renumber groups of identical rows, so that each row of a very large group stands alone.

    So many identical rows are different patients with common values, and not copies of one.
    """
    common = np.bincount(sets)[sets] > LARGEST_SET
    return by_first_row(np.where(common, -1 - np.arange(len(sets)), sets))


def connected(links: Ints, count: int) -> Ints:
    """Number the connected components of `count` nodes. Each row of `links` joins two nodes."""
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(links)), tuple(links.T)), (count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)


def components(groups: Ints, sets: Ints) -> Ints:
    """Merge two groupings of the rows, joining rows that either one links, even indirectly."""
    links = np.column_stack([groups, _of_first_row(groups, sets)])
    return by_first_row(connected(links, len(sets))[groups])


def straddling(sets: Ints, parts: Ints) -> int:
    """Count the groups that are split between folds, given each row's group and fold (`parts`)."""
    return len(np.unique(sets[parts != _of_first_row(parts, sets)]))


def _of_first_row(values: Ints, sets: Ints) -> Ints:
    return values[np.unique(sets, return_index=True)[1]][sets]
