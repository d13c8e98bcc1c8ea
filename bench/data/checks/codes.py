"""Detect missing-value codes, such as 999, -99 or an impossible 0, among a column's real values."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks.screening import words_of

_CODE = re.compile(r"-?(9[5-9]?|99+[0-9]|8+|7+|666+|555+)(\.9+)?|-[1-9]|-10+|0")
_UNKNOWN = re.compile(
    r"unknown|unk|missing|refused|(not|don t|do not) (known?|recorded|available|assessed|stated)"
)
# Amounts, of which a patient can have none.
_AMOUNT = re.compile(
    r"cig|smok|pack|alcohol|drink|dos(e|age)|units|number|count|score|duration|time|minutes|hours"
    r"|days|weeks|months|years|cost|income|wage|earn|amount|percent|pct|\b(n|num|mg|gy|ml)\b"
    r"|incidence|prevalence|proportion"
)
# A rate of events can be 0 too, but a rate at which the body works cannot.
_RATE = re.compile(r"rates?\b")
_BODILY_RATE = re.compile(r"heart|pulse|ventric|atrial|resp|breath|filtr|flow|metabol|\bsed")
_MANY_VALUES = 20
_FAR_FROM_ZERO = 3.5  # Standard deviations between 0 and the mean.


def codes_in(columns: Mapping[str, Floats]) -> dict[str, list[float]]:
    """Return the likely missing-value codes, such as 999, of each numeric column that has any."""
    found = {
        name: codes for name, values in columns.items() if (codes := _codes_of_column(name, values))
    }
    # A zero that is not extreme by itself still counts as a missing-value code if it mostly occurs
    # in rows where another column has 0 as such a code.
    unmeasured = [columns[name] == 0 for name, codes in found.items() if 0 in codes]
    if unmeasured and (rows := np.logical_or.reduce(unmeasured)).sum() >= 10:
        for name, values in columns.items():
            if (values[rows] == 0).mean() >= 0.7 and _zero_may_be_impossible(name, values):
                distinct = np.unique(values[values > 0])
                apart = distinct[0] > 5 * np.median(np.diff(distinct))
                if apart and (values[rows] == 0).mean() > 1.5 * (values[~rows] == 0).mean():
                    found[name] = sorted({0.0, *found.get(name, ())})
    return {name: found[name] for name in columns if name in found}


def outcome_codes(classes: Sequence[str]) -> list[str]:
    """Return the target's labels that mean an unknown outcome, such as "unknown" or 9.

    It returns none if fewer than two real classes would be left.
    """
    codes = [name for name in classes if _UNKNOWN.fullmatch(words_of(name))]
    numbers = {float(name): name for name in classes if re.fullmatch(r"-?\d+(\.\d+)?", name)}
    if len(numbers) > 2:  # One row is enough here, as it would make a class of its own.
        codes += [numbers[code] for code in _codes_of_column("count", np.repeat(list(numbers), 10))]
    return codes if len(classes) - len(codes) >= 2 else []


def _is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value + 0.0:.10g}"))


def _zero_may_be_impossible(name: str, values: Floats) -> bool:
    """Return whether a column may be a measurement that is never 0."""
    positive, words = values[values > 0], words_of(name)
    return (
        (values == 0).sum() < len(positive)
        and len(np.unique(positive[:2000])) > _MANY_VALUES
        and not _AMOUNT.search(words)
        and not (_RATE.search(words) and not _BODILY_RATE.search(words))
    )


def _are_counts_over_exposures(values: Floats) -> bool:
    """Return whether the values look like event rates, in which 0 is a real value.

    Rates are skewed to the right. They have at least as many zeros as a Poisson count would, if one
    event gave the smallest positive value.
    """
    positive, zeros = values[values > 0], np.count_nonzero(values == 0)
    rows = len(positive) + zeros
    expected = rows * np.exp(-positive.sum() / rows / positive.min())
    if zeros < max(expected - 2 * np.sqrt(expected), 0.05 * rows):
        return False
    mean, deviation = positive.mean(), positive.std()
    is_skewed = (np.square(positive - mean) * (positive - mean)).mean() > 0.25 * deviation**3
    return bool(is_skewed and mean < _FAR_FROM_ZERO * deviation)


def _codes_of_column(name: str, values: Floats) -> list[float]:
    """Return the missing-value codes among one column's lowest and highest values."""
    if not (_is_code(np.fmin.reduce(values)) or _is_code(np.fmax.reduce(values))):
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    # Each end is judged without the other's possible codes, which would hide its own.
    low, high = (
        _count_leading_codes(distinct, -np.inf, 0),
        _count_leading_codes(distinct[::-1], 7, np.inf),
    )
    bottom = max(0, min(low, int((distinct < -6).sum())))
    codes: list[float] = []
    for size in range(min(high, len(distinct) - bottom - 2), 0, -1):
        rest = slice(bottom, -size)
        if _are_high_codes(distinct[-size:], counts[-size:].sum(), distinct[rest], counts[rest]):
            codes, distinct, counts = distinct[-size:].tolist(), distinct[:-size], counts[:-size]
            break
    for size in range(min(low, len(distinct) - 2), 0, -1):
        code = distinct[size - 1]
        if not _are_low_codes(code, counts[:size].max(), distinct[size:], counts[size:]):
            continue
        if code != 0 or (
            _zero_may_be_impossible(name, values) and not _are_counts_over_exposures(values)
        ):
            return [*distinct[:size].tolist(), *codes]
    return codes


def _count_leading_codes(values: Floats, least: float, most: float) -> int:
    """Count the leading values that are typical missing-value codes, from `least` to `most`."""
    ends = (at for at, v in enumerate(values) if not (least <= v <= most and _is_code(v)))
    return next(ends, len(values))


def _quantile(distinct: Floats, counts: Ints, share: float) -> float:
    return float(distinct[np.searchsorted(counts.cumsum(), share * counts.sum())])


def _are_high_codes(codes: Floats, rows: int, rest: Floats, counts: Ints) -> bool:
    """Return whether a column's highest values lie so far out that they are missing-value codes.

    `codes` are those values, which occur in `rows` rows. `rest` are the other distinct values, in
    ascending order, and `counts` their frequencies.
    """
    gap = codes[0] - rest[-1]
    if codes[0] < 10:  # After a short scale, as in 1, 2, 9. Not in a dose of 1, 2, 4, 8.
        is_scale = (np.diff(rest) == 1).all() and counts[-1] > 1
        return bool(is_scale and codes[-1] >= 9 and gap >= 3 and rows >= 5)
    spread = _quantile(rest, counts, 0.95) - _quantile(rest, counts, 0.05)
    tail = rest[-1] - _quantile(rest, counts, 0.9)
    if rows < 5:  # A long tail can hit one value a few times.
        return bool(rows >= 2 and gap > 2 * (rest[-1] - rest[0]))
    return bool(gap > max(spread / 2, tail / 2, 2 * np.diff(rest[-4:]).min()))


def _are_low_codes(code: float, rows: int, rest: Floats, counts: Ints) -> bool:
    """Return whether a column's lowest value lies so far out that it is a missing-value code.

    `code` is that value, which occurs in `rows` rows. `rest` are the other distinct values, in
    ascending order, and `counts` their frequencies.
    """
    gap, many = rest[0] - code, len(rest) > _MANY_VALUES
    if code < 0 and gap > 2 * (rest[-1] - rest[0]):
        return rows >= 2
    if code < 0:  # A negative spike in a column that is otherwise never negative.
        apart = gap >= max(2, 3 * np.diff(rest[:6]).max())
        spike = many and rows >= 10 and rows > 4 * counts[:5].max()
        return bool(rest[0] >= 0 and rows >= 5 and (apart or spike))
    mean = np.average(rest, weights=counts)
    deviation = np.sqrt(np.average((rest - mean) ** 2, weights=counts))
    sharp_edge = gap > max(2 * (_quantile(rest, counts, 0.1) - rest[0]), 0.8 * deviation)
    is_far = mean > _FAR_FROM_ZERO * deviation and gap > deviation
    return bool(many and rows >= 2 and (sharp_edge or is_far))
