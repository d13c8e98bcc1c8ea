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


def copies_of_target(features: Mapping[Feature, Floats], outcomes: Floats) -> dict[str, str]:
    """Return the features that nearly copy a continuous target, each with the evidence in words."""
    evidence = {}
    for feature, values in features.items():
        if not feature.levels and (count := count_equal_rows(values, outcomes)) > len(outcomes) / 2:
            evidence[feature.name] = f"equal in {count:,} of {len(outcomes):,} rows"
        elif sign := _monotone_relation(feature, values, outcomes, len(features)):
            evidence[feature.name] = sign
    return evidence


def copies_of_follow_up(
    features: Mapping[Feature, Floats], outcome: Outcome, behind: Sequence[Floats]
) -> dict[str, str]:
    """Return the features that nearly copy the follow-up time, each with the evidence in words.

    `behind` has any column from which the follow-up was derived, whose copies count too.
    """
    evidence, observed = {}, outcome.row_columns()
    # A censored time can follow from the date of entry, which is a fair predictor. So the rank
    # correlation uses only the rows with an event.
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


def count_equal_rows(values: Floats, outcomes: Floats) -> int:
    """Count the rows in which a column copies the target or follow-up time, or return 0.

    A constant difference of 1 also counts as a copy, as days can be counted from 0 or from 1. The
    result is 0 unless exact matches are far more frequent than near misses and chance matches,
    which a column that is merely correlated with `outcomes` also has.
    """
    close = np.flatnonzero(np.abs(outcomes - values) < 3)
    differences = (outcomes[close] - values[close]).round(6)
    counts = {offset: int((differences == offset).sum()) for offset in range(-2, 3)}
    offset = max((0, 1, -1), key=counts.__getitem__)
    if (count := counts.pop(offset)) < _MIN_EQUAL_ROWS:
        return 0
    shared, rows = np.unique(outcomes[close][differences == offset], return_counts=True)
    if count - rows.max() <= _TIMES_CHANCE * max(counts.values()):
        return 0  # The test below would fail too, and it sorts all rows.
    # The commonest value, such as the end of the study, counts neither as a match nor as chance.
    others = np.sort(outcomes[~np.isnan(outcomes) & (outcomes != shared[rows.argmax()])].round(6))
    sought = (values + offset).round(6)
    pairs = others.searchsorted(sought, "right") - others.searchsorted(sought)
    usual = max(pairs.sum() / len(outcomes), *counts.values())
    is_beyond = count - rows.max() > _TIMES_CHANCE * (usual + np.sqrt(usual))
    return count if is_beyond and len(shared) >= _MIN_VALUES else 0


def _monotone_relation(feature: Feature, values: Floats, outcomes: Floats, features: int) -> str:
    """Describe how a feature is a binned or rescaled copy of `outcomes`, or return "".

    `features` is the number of features tested, to allow for multiple testing.
    """
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) < _MIN_RANKED:
        return ""
    rows = rows[:: -(-len(rows) // _MAX_RANKED)]
    values, outcomes = values[rows], outcomes[rows]
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 2 or outcomes.min() == outcomes.max():
        return ""
    if len(distinct) <= FEW_VALUES:
        # Rows with equal outcomes may be copies of one patient, so only cut-offs count as evidence.
        ties = np.unique(outcomes, return_inverse=True)[1]
        test = LeakageTest(Classes(codes, tuple(map(str, distinct))), features, ties)
        if test.judge(Feature("", "number"), outcomes).leaks:
            return "in bands"
    if feature.levels or len(distinct) < _MIN_VALUES:
        return ""
    correlation = np.corrcoef([pl.Series(each).rank() for each in (values, outcomes)])[0, 1]
    return f"rank correlation {correlation:.3f}" if abs(correlation) >= _NEAR_COPY else ""
