"""Find the columns that copy the follow-up time or a continuous target."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from bench.arrays import Floats
from bench.data.checks.leakage import FEW_VALUES, LeakageTest
from bench.data.table import Feature
from bench.outcomes import Classes, Outcome

_MIN_EQUAL_ROWS = 10
_MIN_VALUES = 5  # One shared value, such as 0 or 1, is no copying.
_TIMES_CHANCE = 3
_NEAR_COPY = 0.98  # A rank correlation.
_MIN_RANKED, _MAX_RANKED = 15, 2000


def copies_of_target(features: Mapping[Feature, Floats], truth: Floats) -> dict[str, str]:
    """Return the near copies of a measured target, each with what shows it."""
    evidence = {}
    for feature, values in features.items():
        if not feature.levels and (count := count_equal_rows(values, truth)) > len(truth) / 2:
            evidence[feature.name] = f"equal in {count:,} of {len(truth):,} rows"
        elif sign := _monotone_relation(feature, values, truth, len(features)):
            evidence[feature.name] = sign
    return evidence


def copies_of_follow_up(
    features: Mapping[Feature, Floats], outcome: Outcome, behind: Sequence[Floats]
) -> dict[str, str]:
    """Return the copies of the follow-up, or of the columns `behind` it, with what shows each."""
    evidence, observed = {}, outcome.row_columns()
    # The date of entry can settle a censored time, and so only the events' times are ranked.
    times, ended = observed["follow_up"], observed["actual"] > 0
    for feature, values in features.items():
        if not feature.levels and (
            count := max(count_equal_rows(values, t) for t in (times, *behind))
        ):
            evidence[feature.name] = (
                f"equals the follow-up time in {count:,} of {len(times):,} rows"
            )
        elif sign := _monotone_relation(feature, values[ended], times[ended], len(features)):
            evidence[feature.name] = f"gives the time of the event ({sign})"
    return evidence


def count_equal_rows(values: Floats, truth: Floats) -> int:
    """Count the rows that are equal or one off, as days can be, if that is far beyond chance.

    A column that merely goes with the truth is as often off by a little more.
    """
    close = np.flatnonzero(np.abs(truth - values) < 3)
    differences = (truth[close] - values[close]).round(6)
    counts = {offset: int((differences == offset).sum()) for offset in range(-2, 3)}
    offset = max((0, 1, -1), key=counts.__getitem__)
    if (count := counts.pop(offset)) < _MIN_EQUAL_ROWS:
        return 0
    shared, rows = np.unique(truth[close][differences == offset], return_counts=True)
    if count - rows.max() <= _TIMES_CHANCE * max(counts.values()):
        return 0  # The test below would fail too, and it sorts all rows.
    # The commonest value, such as the end of the study, counts neither as a match nor as chance.
    others = np.sort(truth[~np.isnan(truth) & (truth != shared[rows.argmax()])].round(6))
    sought = (values + offset).round(6)
    pairs = others.searchsorted(sought, "right") - others.searchsorted(sought)
    usual = max(pairs.sum() / len(truth), *counts.values())
    is_beyond = count - rows.max() > _TIMES_CHANCE * (usual + np.sqrt(usual))
    return count if is_beyond and len(shared) >= _MIN_VALUES else 0


def _monotone_relation(feature: Feature, values: Floats, truth: Floats, features: int) -> str:
    """Return how a column is the truth in another scale or in bands, or "" if it is neither."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) < _MIN_RANKED:
        return ""
    rows = rows[:: -(-len(rows) // _MAX_RANKED)]
    values, truth = values[rows], truth[rows]
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 2 or truth.min() == truth.max():
        return ""
    if len(distinct) <= FEW_VALUES:
        # Rows with equal truths may be copies of one patient, so only cut-offs count as evidence.
        ties = np.unique(truth, return_inverse=True)[1]
        test = LeakageTest(Classes(codes, tuple(map(str, distinct))), features, ties)
        if test.judge(Feature("", "number"), truth).leaks:
            return "in bands"
    if feature.levels or len(distinct) < _MIN_VALUES:
        return ""
    correlation = np.corrcoef([pl.Series(each).rank() for each in (values, truth)])[0, 1]
    return f"rank correlation {correlation:.3f}" if abs(correlation) >= _NEAR_COPY else ""
