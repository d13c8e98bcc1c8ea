"""Metrics, estimates and p-values as the sentences of a paper give them."""

import re
from decimal import Decimal

from bench.report import wording
from bench.report.naming.grammar import indefinite

LEVEL = 0.05
_CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥₹]")
_CLINICAL = {"precision": "positive predictive value", "npv": "negative predictive value"}


def metric(name: str, is_clinical: bool = True) -> str:
    """Name a metric. Clinical papers call the precision the positive predictive value."""
    if is_clinical and name in _CLINICAL:
        return _CLINICAL[name]
    # Without its possessive, a name takes an article, as in "the Harrell C-index".
    title = re.sub(r"^(\w+)'s ", r"\1 ", wording.metric_name(name))
    return re.sub("F1$", "F1 score", re.sub("^(Harrell|Uno) C$", r"\1 C-index", title))


def a_metric(name: str, is_clinical: bool = True) -> str:
    """Name a metric with its article, as in "an AUC"."""
    return indefinite(metric(name, is_clinical))


def decimals(value: float, low: float | None = None, high: float | None = None) -> int:
    """Return two decimals for most values under 10, and three significant digits for larger ones.

    There are more where that would hide a small value or a narrow interval, or where a limit
    would read as 0 or 1 though it is not.
    """
    size = max(abs(each) for each in (value, low, high) if each is not None)
    if size < wording.ROUNDING_NOISE:
        return 2
    magnitude = Decimal(size).adjusted()
    digits = max(2 - magnitude, 0) if size >= 1 else 1 - magnitude
    if low is not None and high is not None and high - low > wording.ROUNDING_NOISE:
        digits -= size < 0.01
        digits = max(digits, -Decimal((high - low) / 3).adjusted())
        digits += any(round(x, digits) in (0, 1) and x not in (0, 1) for x in (low, high))
    return digits


def number(value: float, digits: int | None = None) -> str:
    digits = decimals(value) if digits is None else digits
    return wording.number(value, digits, flags="z,").replace("-", "−", int(value < 0))


def signed(value: float, digits: int) -> str:
    return wording.signed(value, digits).replace("-", "−", 1)


def percent(share: float, digits: int | None = None) -> str:
    """Write a share, by default in whole percent, or with one decimal if it is under 10%."""
    if 0.999 < share < 1:
        return ">99.9%"
    if digits is None:
        digits = int(round(100 * share, 1) % 1 > 0 and share < 0.1)
    return wording.percent(share, digits)


def with_unit(amount: str, unit: str) -> str:
    """Join a number to its unit, as in "4.1 days" or "US$796"."""
    if _CURRENCY.fullmatch(unit):
        return f"{'−' * amount.startswith('−')}{unit}{amount.removeprefix('−')}"
    return f"{amount} {unit}".strip()


def with_ci(
    value: float,
    low: float | None,
    high: float | None,
    unit: str = "",
    *,
    digits: int | None = None,
) -> str:
    """Write an estimate, as in "4.10 days (95% CI 3.60 to 4.70)"."""
    digits = decimals(value, low, high) if digits is None else digits
    limits = interval(low, high, digits)
    return with_unit(number(value, digits), unit) + (limits and f" ({limits})")


def observed(value: float) -> str:
    """Write a value of the data, such as a quartile, without trailing zeros."""
    return wording.observed(value).replace("-", "−", int(value < 0))


def in_brackets(
    name: str,
    value: float,
    low: float | None,
    high: float | None,
    unit: str = "",
    digits: int | None = None,
) -> str:
    """Write an estimate for use inside brackets, as in "O/E ratio 1.82, 95% CI 1.21 to 2.74"."""
    digits = decimals(value, low, high) if digits is None else digits
    stated = f"{name} {with_unit(number(value, digits), unit)}".strip()
    return ", ".join(filter(None, [stated, interval(low, high, digits)]))


def percent_with_ci(
    share: float, low: float | None, high: float | None, digits: int | None = None
) -> str:
    """Write a share with its interval, by default with a decimal if it is small or precise."""
    if low is None or high is None:
        return percent(share, digits)
    digits = int(share < 0.1 or high - low < 0.04) if digits is None else digits
    return f"{percent(share, digits)} (95% CI {percent(low, digits)} to {percent(high, digits)})"


def interval(low: float | None, high: float | None, digits: int) -> str:
    if low is None or high is None or low == high:
        return ""
    return f"95% CI {number(low, digits)} to {number(high, digits)}"


def p_value(p: float) -> str:
    """Write a p-value with two decimals, or with three if it is small or near 0.05."""
    if p < 0.001 or p > 0.99:
        return "p < 0.001" if p < 0.001 else "p > 0.99"
    return f"p = {p:.{3 if p < 0.01 or 0.045 <= p < 0.055 else 2}f}"


def difference(
    value: float, low: float | None, high: float | None, unit: str = ""
) -> tuple[str, str]:
    """Return a difference as its size and direction, such as "0.10 lower", and its interval.

    The limits are those of the size, so they change their signs if it is lower.
    """
    digits = decimals(value, low, high)
    if value < 0 and low is not None and high is not None:
        low, high = -high, -low
    amount = with_unit(number(abs(value), digits), unit)
    if round(value, digits) == 0:
        amount = f"less than {with_unit(number(10.0**-digits, digits), unit)}"
    return f"{amount} {'lower' if value < 0 else 'higher'}", interval(low, high, digits)
