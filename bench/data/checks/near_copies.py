"""Near copies: rows that agree on far more measured values than chance allows.

Stacked imputations are near copies, and so is a patient who was entered twice with one correction.
The search is probabilistic record linkage. Pairs of rows are found by blocking, so that the time
grows as a sort's does, and each pair is scored by the rarity of the values that it shares. The
scores are then compared with those of a null table, in which each measurement is shuffled among
similar values. That keeps the columns' correlations, and destroys only their exact agreement.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb, log
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.data.checks import duplicates
from bench.data.checks.linkage import CodedColumn, coded_columns, is_measurement, neighbouring_pairs
from bench.data.columns.coding import by_first_row
from bench.data.table import Feature
from bench.outcomes import Outcome

_MIN_ROWS = 30
_MIN_MEASUREMENTS = 2  # Two near copies must have equal values in this many.
# The share of two rows' values, weighted by rarity, that must be equal: to detect that a table has
# near copies, and then to link two rows as such.
_AGREEMENT_TO_DETECT, _AGREEMENT_TO_LINK = 0.6, 0.25
_MIN_SETS = 6
_TIMES_CHANCE_TO_DETECT, _TIMES_CHANCE_IF_STACKED, _TIMES_CHANCE_TO_LINK = 20, 4, 2
_SINGLE_PAIR_P_VALUE = 1e-6
_MAX_SHUFFLES, _MAX_SHUFFLED_ROWS = 10, 100_000
_MAX_SET = 101  # A hundred imputations, and the original.
_MIN_COPIES_IF_STACKED = 0.1  # The share of rows that are an exact copy of an earlier one.
_MAX_ROWS_UNSCREENED = 10_000
_SCREENS, _ROWS_A_SCREEN = 3, 2_500


@dataclass(frozen=True)
class NearCopySearch:
    """A search for nearly duplicate rows among these columns.

    `groups` marks any rows that are already known to belong to one patient.
    """

    columns: Sequence[Floats]
    is_category: Sequence[bool]
    groups: Ints | None = None

    @classmethod
    def of(
        cls, features: Mapping[Feature, Floats], outcome: Outcome, groups: Ints | None = None
    ) -> "NearCopySearch":
        """Set up a search over the features, and any follow-up time or continuous target."""
        measured = duplicates.measured_outcome(outcome) if features else []
        is_category = [each.kind == "category" for each in features] + [False for _ in measured]
        return cls([*features.values(), *measured], is_category, groups)

    def sets(self) -> Ints | None:
        """Return each row's group number, which near copies share, or None if there are none."""
        if not self.columns or (rows := len(self.columns[0])) < _MIN_ROWS:
            return None
        if rows > _MAX_ROWS_UNSCREENED and not self._shows_in_a_sample():
            return None
        return self._search()

    def _shows_in_a_sample(self) -> bool:
        """Return whether a quick search of part of a large table finds nearly duplicate rows.

        The part is the rows within a narrow range of one measurement. A random sample would seldom
        hold both a row and its copy.
        """
        rows, screens = len(self.columns[0]), 0
        for column, is_category in zip(self.columns, self.is_category, strict=True):
            sample = column[:: rows // _ROWS_A_SCREEN]
            if is_category or not is_measurement(sample):
                continue
            low, high = np.nanquantile(sample, [0.6, 0.6 + _ROWS_A_SCREEN / rows], method="lower")
            inside = np.flatnonzero((column >= low) & (column <= high))[: 4 * _ROWS_A_SCREEN]
            if len(inside) >= _MIN_ROWS and self._of_rows(inside)._search() is not None:
                return True
            if (screens := screens + 1) == _SCREENS:
                break
        return False

    def _of_rows(self, rows: Ints) -> "NearCopySearch":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, columns=[column[rows] for column in self.columns], groups=groups)

    def _has_many_copies(self, repeats: int) -> bool:
        """Return whether many rows are exact duplicates, as in stacked multiple imputations."""
        if repeats < _MIN_COPIES_IF_STACKED * len(self.columns[0]):
            return False
        return repeats > duplicates.BEYOND_DOUBT * duplicates.permutation_test(self.columns)[1]

    def _search(self) -> Ints | None:
        # In the order of their hashes, the distinct rows are the same for any order of the file.
        hashes = duplicates.row_hashes(self.columns)
        _, first, position = np.unique(hashes, return_index=True, return_inverse=True)
        columns = coded_columns((column[first] for column in self.columns), self.is_category)
        if sum(column.is_measured for column in columns) < _MIN_MEASUREMENTS:
            return None
        units = np.arange(len(first)) if self.groups is None else self.groups[first]
        is_stacked = self._has_many_copies(len(hashes) - len(first))
        if not len(links := _links_beyond_chance(columns, units, is_stacked)):
            return None
        sets = duplicates.connected(links, len(first))[position]
        # Larger sets share a hospital's or a region's values, and are too few to be split by.
        largest = min(_MAX_SET, max(duplicates.LARGEST_SET, len(sets) // 30))
        too_large = np.bincount(sets)[sets] > largest
        if too_large[first[links]].mean() > 0.5:
            return None
        return by_first_row(np.where(too_large, -1 - np.arange(len(sets)), sets))


class _Pairs(NamedTuple):
    """Pairs of rows that share many values, from the most similar pair to the least."""

    rows: Ints  # Pairs by 2.
    scores: Floats  # Minus the log frequency of the values that each pair shares.
    agree_in_most: Mask
    is_certain: Mask  # Whether chance cannot explain the pair, even if it is the only one.


def _links_beyond_chance(columns: Sequence[CodedColumn], units: Ints, is_stacked: bool) -> Ints:
    """Return the pairs of rows that share more values than chance explains.

    `units` gives each row's declared patient, whose own rows are not paired. `is_stacked` says that
    the table looks like stacked imputations, for which less evidence is needed.
    """
    pairs = _scored_pairs(columns, units)
    certain = pairs.rows[pairs.is_certain]
    if (sets := _count_sets(columns, units, pairs, is_stacked)) < _MIN_SETS:
        return certain
    links = np.concatenate([certain, _likely_links(columns, units, np.arange(len(units)), sets)])
    # Few rows of a stacked table are left now, and among few rows less agreement is convincing.
    if 1 < len(left := np.setdiff1d(np.arange(len(units)), links)) < len(units) / 2:
        links = np.concatenate([links, _likely_links(columns, units, left, sets)])
    return links


def _likely_links(columns: Sequence[CodedColumn], units: Ints, rows: Ints, sets: int) -> Ints:
    """Return the most similar pairs among `rows`, up to where most would be chance matches.

    Chance matches are counted in shuffled tables. One only puts two patients in the same fold, but
    more of them than there are `sets` of near copies would chain those sets together.
    """

    def pairs_in(table: Sequence[CodedColumn]) -> _Pairs:
        return _scored_pairs([column.of_rows(rows) for column in table], units[rows])

    pairs = pairs_in(columns)
    nulls = [pairs_in(table).scores for table in _null_tables(columns)]
    false = np.append(0, _count_above(nulls, pairs.scores) / len(nulls))
    gain = np.arange(len(false)) - _TIMES_CHANCE_TO_LINK * false
    count = np.where(false <= sets, gain, -np.inf).argmax()
    return rows[pairs.rows[:count]]


def _count_sets(
    columns: Sequence[CodedColumn], units: Ints, pairs: _Pairs, is_stacked: bool
) -> int:
    """Count the groups of nearly duplicate rows, or return 0 if shuffled tables have as many."""
    close, scores = pairs.rows[pairs.agree_in_most], pairs.scores[pairs.agree_in_most]
    if len(close) < _MIN_SETS:
        return 0
    # One measurement may follow from another, as a hospital's size does from its number. So the
    # evidence must stand with the two strongest left in place, unless exact copies back it up.
    fixed = [] if is_stacked else _strongest_measurements(columns, close)
    times_chance = _TIMES_CHANCE_IF_STACKED if is_stacked else _TIMES_CHANCE_TO_DETECT
    nulls = []
    for table in _null_tables(columns, fixed):
        null = _scored_pairs(table, units)
        nulls.append(null.scores[null.agree_in_most])
        # The count only grows with each shuffle, so most tables are cleared by the first few.
        by_chance = (_count_above(nulls, scores) + 1) / _shuffles(len(units))
        needed = _MIN_SETS + times_chance * by_chance
        if not len(beyond := np.flatnonzero(np.arange(1, len(close) + 1) >= needed)):
            return 0
    sizes = np.bincount(duplicates.connected(close[: beyond[-1] + 1], len(units)))
    return int(np.count_nonzero(sizes > 1))


def _strongest_measurements(columns: Sequence[CodedColumn], pairs: Ints) -> list[CodedColumn]:
    """Return the two measurements that add most to the scores of these pairs."""

    def contribution(column: CodedColumn) -> float:
        one, other = column.codes[pairs.T]
        return float(column.rarity[one[(one == other) & (one != column.missing)]].sum())

    return sorted((column for column in columns if column.is_measured), key=contribution)[-2:]


def _shuffles(rows: int) -> int:
    return int(np.clip(_MAX_SHUFFLED_ROWS // rows, 1, _MAX_SHUFFLES))


def _null_tables(
    columns: Sequence[CodedColumn], fixed: Sequence[CodedColumn] = ()
) -> Iterator[list[CodedColumn]]:
    """Yield tables in which all but the `fixed` measurements are shuffled."""
    generator = np.random.default_rng(0)
    for _ in range(_shuffles(len(columns[0].codes))):
        yield [each if each in fixed else each.shuffled(generator) for each in columns]


def _count_above(null_scores: Sequence[Floats], scores: Floats) -> Ints:
    """Count, for each score, the pairs of rows in the shuffled tables that score at least that."""
    null = np.sort(np.concatenate(null_scores))
    return len(null) - null.searchsorted(scores - 1e-9)


def _scored_pairs(columns: Sequence[CodedColumn], units: Ints) -> _Pairs:
    first, second = (pairs := neighbouring_pairs(columns)).T
    scores, evidence, agreed, compared, shared = np.zeros((5, len(pairs)))
    for column in columns:
        one, other = column.codes[first], column.codes[second]
        present = (one != column.missing) & (other != column.missing)
        compared += column.information * present
        equal = np.flatnonzero(present & (one == other))
        agreed[equal] += column.information
        scores[equal] += column.rarity[one[equal]]
        if column.is_measured:
            evidence[equal] += column.rarity_in_stratum[one[equal]]
            shared[equal] += 1
    eligible = (shared >= _MIN_MEASUREMENTS) & (units[first] != units[second])
    order = np.flatnonzero(eligible & (agreed >= _AGREEMENT_TO_LINK * compared))
    order = order[np.argsort(-scores[order], kind="stable")]
    # Two patients who agree by chance count once, however many rows each has.
    ends = np.sort(units[pairs[order]], axis=1)
    order = order[duplicates.first_of_each(ends[:, 0] * (units.max() + 1) + ends[:, 1])]

    agree_in_most = agreed[order] >= _AGREEMENT_TO_DETECT * compared[order]
    measured = sum(column.is_measured for column in columns)
    # Bonferroni's bound, over all pairs of rows and all choices of the columns that agree.
    choices = np.log([comb(measured, count) for count in range(measured + 1)])
    needed = log(comb(len(units), 2) / _SINGLE_PAIR_P_VALUE) + choices[shared[order].astype(int)]
    is_certain = agree_in_most & (evidence[order] > needed)
    return _Pairs(pairs[order], scores[order], agree_in_most, is_certain)
