"""How metrics, numbers and methods are written for people."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from math import isfinite

from bench.report.document.tables import Numeral
from bench.results.board import AVERAGE_PRECISION, METRIC_TITLES, StoredBoard
from bench.results.runs import StoredDataset

NO_VALUE = Numeral("–")
ROUNDING_NOISE = 1e-13  # A smaller value is 0 but for floating-point error.
MAX_DECIMALS, MAX_WITHOUT_EXPONENT = 9, 1e12  # Beyond these, a number is written as in 1.23e-08.

_TESTS = {
    "patients": "paired over {person}s",
    "sites": "paired over sites",
    "corrected_t": "corrected t",
    "paired_t_uncorrected": "paired t, uncorrected",
    "mcnemar": "McNemar",
    "delong": "DeLong",
}


def metric_name(metric: str) -> str:
    return METRIC_TITLES.get(metric, metric.replace("_", " "))


def fold_metric_name(metric: str) -> str:
    """Name a metric's value in one fold or site, where average precision is never adjusted."""
    return "average precision" if metric == AVERAGE_PRECISION else metric_name(metric)


def metric_name_on(board: StoredBoard, metric: str) -> str:
    """Name a metric's estimate on one board, which adjusts average precision or does not."""
    is_adjusted = metric == AVERAGE_PRECISION and board.adjusts_average_precision
    return "average precision adjusted for chance" if is_adjusted else fold_metric_name(metric)


def metric_heading(metric: str) -> str:
    return capital(metric_name(metric))


def capital(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def decimals(*values: float | None) -> int:
    """Return how many decimals to write for a number, or for a confidence interval's limits.

    Values from 0.01 to 10 get three. Larger ones get four significant digits, and smaller ones
    three. An interval gets more where its limits would otherwise look equal.
    """
    known = [value for value in values if value is not None and isfinite(value)]
    size = max(map(abs, known), default=0)
    if size < ROUNDING_NOISE:
        return 3
    wanted = _decimals_for(size, 3) if size < 0.01 else min(_decimals_for(size, 4), 3)
    if (width := max(known) - min(known)) > max(1e-9 * size, ROUNDING_NOISE):
        return max(wanted, -Decimal(width).adjusted())
    return wanted


def _decimals_for(value: float, significant_digits: int) -> int:
    """Return how many decimals show that many significant digits of a value."""
    exponent = Decimal(f"{value:.{significant_digits - 1}e}").adjusted()
    return max(significant_digits - 1 - exponent, 0)


def number(value: float | None, digits: int | None = None, *, flags: str = "z") -> Numeral:
    """Write a number with `digits` decimals, or by its significant digits. All tables use this.

    `flags` are those of Python's format specification, such as "+" for a sign.
    """
    if value is None:
        return NO_VALUE
    value = 0.0 if abs(value) < ROUNDING_NOISE else value
    digits = decimals(value) if digits is None else digits
    if value and (digits > MAX_DECIMALS or abs(value) >= MAX_WITHOUT_EXPONENT):
        precision = digits + Decimal(value).adjusted() if digits > MAX_DECIMALS else 2
        return Numeral(f"{value:{flags}.{max(precision, 0)}e}")
    return Numeral(f"{value:{flags}.{digits if digits <= MAX_DECIMALS else 0}f}")


def signed(value: float | None, digits: int | None = None) -> Numeral:
    """Write a value with its sign. The sign stays even if the value rounds to 0."""
    return number(value, digits, flags="+")


def percent(share: float | None, digits: int = 0) -> Numeral:
    """Write a share in percent, with more decimals where it would wrongly look like 0% or 100%."""
    if share is None:
        return NO_VALUE
    if (margin := 100 * min(share, 1 - share)) > 100 * ROUNDING_NOISE:
        digits = max(digits, _decimals_for(margin, 1))
    return Numeral(f"{number(100 * share, digits)}%")


def count(value: float | None) -> Numeral:
    """Write a count. A mean over repeats or folds is rounded to whole patients."""
    return NO_VALUE if value is None else Numeral(f"{value:,.0f}")


def span(counts: Sequence[int]) -> str:
    """Write the range of some counts, as in "150 to 2,308"."""
    return " to ".join(dict.fromkeys([count(min(counts)), count(max(counts))]))


def measure(value: float | None) -> Numeral:
    """Format a number to three significant digits, or as a whole number if it has more digits."""
    if value is None:
        return NO_VALUE
    return number(value, _decimals_for(value, 3), flags="z,")


def observed(value: float) -> Numeral:
    """Write a quantile of observed values, without trailing zeros."""
    if abs(value) >= 9999.5:  # Smaller ones have no comma, as they may be years.
        return measure(value)
    return Numeral(re.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", number(value, _decimals_for(value, 3))))


def interval(low: float | None, high: float | None, digits: int | None = None) -> Numeral:
    if low is None or high is None:
        return NO_VALUE
    digits = decimals(low, high) if digits is None else digits
    return Numeral(f"{number(low, digits)}{' to ' if low < 0 else '–'}{number(high, digits)}")


def estimate_decimals(value: float | None, low: float | None, high: float | None) -> int:
    """Return how many decimals to write for an estimate and its confidence interval.

    If the interval excludes 0, there are enough that the estimate does not read as 0.
    """
    if value is None or low is None or high is None:
        return decimals(value)
    is_clear_of_zero = (low >= 0 or high <= 0) and abs(value) >= ROUNDING_NOISE
    return max(decimals(low, high), _decimals_for(value, 2) if is_clear_of_zero else 0)


def estimate(value: float | None, low: float | None, high: float | None) -> Numeral:
    if value is None or low is None or high is None or low == high:
        return number(value)
    digits = estimate_decimals(value, low, high)
    return Numeral(f"{number(value, digits)} ({interval(low, high, digits)})")


def in_words(value: float | None, low: float | None, high: float | None) -> str:
    """Write an estimate for a sentence, as in "0.812 (95% CI 0.750–0.870)"."""
    return estimate(value, low, high).replace("(", "(95% CI ")


def difference(value: float | None, low: float | None, high: float | None) -> Numeral:
    if value is None or low is None or high is None:
        return signed(value)
    digits = estimate_decimals(value, low, high)
    middle, first, last = (signed(each, digits) for each in (value, low, high))
    return Numeral(f"{middle} ({first} to {last})")


def p_value(p: float | None) -> Numeral:
    return Numeral("<0.001") if p is not None and p < 0.001 else number(p, 3)


def time(data: StoredDataset, value: float) -> str:
    """Write a time of follow-up, with its unit if the follow-up column's name states one."""
    column = data.follow_up_name
    units = re.findall("(?<![a-z])(hour|day|week|month|year)s(?![a-z])", column.lower())
    if len(units) == 1:
        return f"{value:,g} {units[0]}{'' if value == 1 else 's'}"
    return f"time {value:,g}" if column.lower() == "time" else f"time {value:,g} ({column})"


def by_horizon(data: StoredDataset) -> str:
    """Return words such as " by 5 years" to follow "risk", or "" if there is no horizon."""
    return f" by {time(data, data.horizons[0])}" if data.has_horizon else ""


def outcome(data: StoredDataset) -> str:
    """Name the outcome, as in "status = died by 5 years"."""
    if not data.predicts_risk:
        return data.target_name
    return f"{data.target_name} = {data.event}{by_horizon(data)}"


def predicted(data: StoredDataset) -> str:
    """Name what a model predicts, as in "the risk of status = died by 5 years"."""
    if data.predicts_values:
        return f"the predicted {outcome(data)}"
    return f"the risk of {outcome(data)}" if data.predicts_risk else f"the class of {outcome(data)}"


def writer(data: StoredDataset) -> Callable[[float | None], str]:
    """Return the function that formats scores: `measure` for a continuous outcome, or `number`."""
    return measure if data.predicts_values else number


def risk_group(name: str) -> str:
    return "intermediate" if name == "middle" else name


def risk_estimator(data: StoredDataset) -> str:
    """Name the estimator of the observed risk under censoring."""
    return "Aalen–Johansen" if data.has_competing_events else "Kaplan–Meier"


def name_of_test(board: StoredBoard, test: str, is_default: bool = False) -> str:
    name = _TESTS.get(test, test).format(person=board.person)
    return f"{name} (default)" if is_default else name
