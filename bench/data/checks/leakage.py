"""Target leakage: how well one column alone predicts the outcome."""

from collections.abc import Iterator, Mapping
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.data.checks.duplicates import first_of_each
from bench.data.checks.significance import g_test
from bench.data.table import Feature
from bench.outcomes import Outcome

_NEARLY_DECIDES = 0.9  # A balanced accuracy, for one class against the others.
_LEAKS_BY_VALUE = 0.97
_MAX_ERRORS = 0.015  # The share of rows that a copy of the outcome may have wrong.
_LEAKS_BY_CUT = 0.995  # A cut-off on a measurement is fitted to the rows, so it needs more.
_MAX_ROWS_A_STRATUM = 10_000
FEW_VALUES = 12
# A column is filled in only after the event if nearly all rows that have it had the event, it is
# far rarer without the event, and chance gives that in few tables.
_MIN_SHARE_WITH_EVENT, _MIN_RATE_RATIO = 0.95, 50
_P_VALUE, _P_VALUE_WITH_PLACEHOLDER = 1e-5, 1e-12


class Leakage(NamedTuple):
    """How well one feature alone predicts the outcome, and whether that amounts to leakage."""

    score: float = 0.0  # The balanced accuracy of the best rule on the column.
    leaks: bool = False
    nearly_decides: bool = False  # Whether it nearly determines the outcome, or one class.


class LeakageTest:
    """Tests whether a single feature predicts a categorical outcome suspiciously well."""

    def __init__(self, outcome: Outcome, features: int, groups: Ints | None = None) -> None:
        generator, strata = np.random.default_rng(0), outcome.strata
        members = (np.flatnonzero(strata == stratum) for stratum in np.unique(strata))
        self._rows = np.concatenate(
            [generator.permutation(m)[:_MAX_ROWS_A_STRATUM] for m in members]
        )
        # A value that only one patient has, at each visit, tells nothing of other patients.
        self._groups = None if groups is None else groups[self._rows]
        self._strata = np.unique(strata[self._rows], return_inverse=True)[1]
        self._features = features
        self._sizes = np.bincount(self._strata)
        # In a tiny table, one of many columns can sort the classes by chance.
        orders = lgamma(len(self._rows) + 1) - sum(lgamma(size + 1) for size in self._sizes)
        self._can_judge = orders > log(2000 * features)

    def judge(self, feature: Feature, values: Floats) -> Leakage:
        if not self._can_judge:
            return Leakage()
        distinct, codes = np.unique(values[self._rows], return_inverse=True)
        strata = len(self._sizes)
        counts = np.bincount(codes * strata + self._strata, minlength=len(distinct) * strata)
        counts = counts.reshape(-1, strata)
        missing = np.isnan(distinct)
        by_value = feature.kind == "category" or len(distinct) <= FEW_VALUES
        if by_value:
            score, leaks = self._by_value(counts)
        else:
            shares = counts / self._sizes / strata
            score = float(shares[missing].max(initial=0)) + _best_cuts(shares[~missing])
            _, leaks = self._by_value(np.array([counts[missing].sum(0), counts[~missing].sum(0)]))
            leaks = leaks or score >= _LEAKS_BY_CUT
        if leaks:
            return Leakage(score, True)
        shared = np.ones(len(distinct), bool)
        if self._groups is not None:
            some_group = np.empty(len(distinct), np.int64)
            some_group[codes] = self._groups
            shared = np.bincount(codes, self._groups != some_group[codes]) > 0
        best = max(self._one_stratum(counts, missing, shared, at) for at in range(strata))
        if not best:
            return Leakage(score)
        leaks = best >= _LEAKS_BY_VALUE and self._by_value(counts[shared])[1]
        return Leakage(best, leaks, True)

    def _one_stratum(self, counts: Ints, missing: Mask, shared: Mask, stratum: int) -> float:
        """Return a feature's balanced accuracy for one class against the rest, or 0.

        It is 0 unless the accuracy is very high and significant. `counts` is distinct values by
        classes. Of those values, `missing` marks NaN, and `shared` those that several patients
        have.
        """
        own, size = counts[:, stratum], int(self._sizes[stratum])
        rest, others = counts.sum(axis=1) - own, len(self._rows) - size
        gain = own / size - rest / others
        if gain[gain > 0].sum() < 2 * _NEARLY_DECIDES - 1:
            return 0.0
        # One rule takes a range of values, with or without the missing ones.
        total = np.append(0, np.where(missing, 0, gain).cumsum())
        end = int((total - np.minimum.accumulate(total)).argmax())
        inside = missing & (gain > 0)
        inside[total[: end + 1].argmin() : end] = True
        # The other takes any values, and judges each row by the other rows of its value.
        rules = [
            (own[inside].sum(), rest[inside].sum()),
            (own[shared & (gain > 1 / size)].sum(), rest[~shared | (gain >= -1 / others)].sum()),
        ]
        hits, false = map(int, max(rules, key=lambda rule: rule[0] / size - rule[1] / others))
        score = (hits / size + 1 - false / others) / 2
        if score < _NEARLY_DECIDES:
            return 0.0
        tries = self._features * len(self._sizes) * len(counts)
        return score if g_test(hits, size, false, others) * tries < 0.01 else 0.0

    def _by_value(self, counts: Ints) -> tuple[float, bool]:
        counts = counts[counts.sum(axis=1) > 1]  # A value that occurs once tells nothing.
        score = float((counts / self._sizes).max(axis=1).sum()) / len(self._sizes)
        errors = len(self._rows) - int(counts.max(axis=1).sum())
        return score, score >= _LEAKS_BY_VALUE and errors <= _MAX_ERRORS * len(self._rows)


def rows_filled_only_with_event(
    features: Mapping[Feature, Floats], outcome: Outcome, groups: Ints | None
) -> dict[str, int]:
    """Return the features that have a value only in rows with the event, as a cause of death has.

    Each comes with the number of rows that have a value.
    """
    # A patient's rows are not independent evidence.
    independent = np.ones(len(outcome), bool) if groups is None else first_of_each(groups)
    events = [rows for each in outcome.groupings for rows in _events(each.strata)]
    found = {}
    for feature, values in features.items():
        for filled, p_value in _ways_to_be_filled(feature, values, len(outcome.times) > 0):
            limit = p_value / len(features)
            if any(_implies(filled, event, independent, limit) for event in events):
                found[feature.name] = int(filled.sum())
    return found


def _events(strata: Ints) -> list[Mask]:
    """Return the rows of each class that may be an event: any but a common negative class."""
    sizes = np.bincount(strata)
    return [strata == at for at in range(len(sizes)) if at or sizes[0] < sizes.max()]


def _ways_to_be_filled(
    feature: Feature, values: Floats, is_followed: bool
) -> Iterator[tuple[Mask, float]]:
    """Yield each mask of the rows that have a real value, with the p-value that shows a leak.

    A cell is empty if it is missing, or else if it holds the commonest category, such as "none".
    """
    if not (present := ~np.isnan(values)).all():
        yield present, _P_VALUE
    if len(feature.levels) > 2:  # The commonest level may be a placeholder, such as "none".
        placeholder = np.bincount(values[present].astype(np.int64)).argmax()
        yield present & (values != placeholder), _P_VALUE_WITH_PLACEHOLDER
    elif is_followed and feature.kind == "number":
        # Among codes, it is 0. Without follow-up, a real symptom's grade can look the same.
        yield present & (values != 0), _P_VALUE_WITH_PLACEHOLDER


def _implies(filled: Mask, event: Mask, independent: Mask, p_value: float) -> bool:
    if np.count_nonzero(filled & event) < _MIN_SHARE_WITH_EVENT * np.count_nonzero(filled):
        return False
    filled, event = filled[independent], event[independent]
    here, there = int((filled & event).sum()), int((filled & ~event).sum())
    size, rest = int(event.sum()), int((~event).sum())
    is_far_rarer = here * rest > _MIN_RATE_RATIO * there * size
    return is_far_rarer and g_test(here, size, there, rest) < p_value


def _best_cuts(shares: Floats) -> float:
    """Return the best balanced accuracy of cut-offs that give each class one range of values.

    `shares` is ascending values by classes: the share of each class's rows, over the class count.
    """
    below = np.vstack([np.zeros(shares.shape[1]), shares.cumsum(axis=0)])
    mean_rank = np.arange(len(shares)) @ shares / np.maximum(below[-1], 1e-300)
    best = np.zeros(len(below))
    for stratum in mean_rank.argsort():
        best = below[:, stratum] + np.maximum.accumulate(best - below[:, stratum])
    return float(best[-1])
