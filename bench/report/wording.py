"""How metrics, numbers and methods are written for people."""

import re
from math import floor, log10

from bench.report.document.tables import Numeral
from bench.report.rows import Row

NO_VALUE = Numeral("–")
STATUSES = ("censored", "event", "competing event")  # The classes of a time to event, in order.

# Each metric's title. `boards_of` reads them from the warehouse, as importing bench.metrics
# would add NumPy's import to every command.
TITLES: dict[str, str] = {}
_TESTS = {
    "patients": "paired over patients",
    "sites": "paired over sites",
    "corrected_t": "corrected t",
    "paired_t_uncorrected": "paired t, uncorrected",
    "mcnemar": "McNemar",
    "delong": "DeLong",
}


def metric_name(metric: str) -> str:
    return TITLES.get(metric, metric.replace("_", " "))


def metric_heading(metric: str) -> str:
    return capital(metric_name(metric))


def capital(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def number(value: float | None, digits: int | None = None) -> Numeral:
    digits = decimals(value, value) if digits is None else digits
    return NO_VALUE if value is None else Numeral(f"{value:z.{digits}f}")


def signed(value: float | None, digits: int = 3) -> Numeral:
    """Write a value with its sign, which stays when it rounds to 0: a limit's side matters."""
    return NO_VALUE if value is None else Numeral(f"{round(value, 12) + 0.0:+.{digits}f}")


def percent(share: float | None) -> Numeral:
    return NO_VALUE if share is None else Numeral(f"{share:.0%}")


def count(value: float | None) -> Numeral:
    """Write a count. A mean over repeats or folds is rounded to whole patients."""
    return NO_VALUE if value is None else Numeral(f"{value:,.0f}")


def measure(value: float | None) -> Numeral:
    """Write a quantity of any scale, to three significant digits or to the unit."""
    if value is None:
        return NO_VALUE
    return Numeral(f"{value:,.0f}" if 99.95 <= abs(value) < 1e9 else f"{value:z#.3g}")


def observed(value: float) -> Numeral:
    """Write a quantile of observed values, without the zeros that would feign precision."""
    if abs(value) >= 9999.5:  # Smaller ones have no comma, as they may be years.
        return measure(value)
    return Numeral(f"{value:.0f}" if abs(value) >= 99.95 else f"{value:z.3g}")


def decimals(low: float | None, high: float | None) -> int:
    """Return three, or fewer for large values, or more for an interval too narrow for three."""
    if low is None or high is None:
        return 3
    if 1e-9 < high - low < 0.001:
        return -floor(log10(high - low))
    return sum(max(abs(low), abs(high)) < limit for limit in (10, 100, 1000))


def interval(low: float | None, high: float | None) -> Numeral:
    if low is None or high is None:
        return NO_VALUE
    digits = decimals(low, high)
    return Numeral(f"{number(low, digits)}{' to ' if low < 0 else '–'}{number(high, digits)}")


def estimate(value: float | None, low: float | None, high: float | None) -> Numeral:
    if value is None or low is None or high is None or low == high:
        return number(value)
    return Numeral(f"{number(value, decimals(low, high))} ({interval(low, high)})")


def in_words(value: float | None, low: float | None, high: float | None) -> str:
    return estimate(value, low, high).replace("(", "(95% interval ")


def difference(value: float | None, low: float | None, high: float | None) -> Numeral:
    if value is None or low is None or high is None:
        return signed(value)
    middle, first, last = (signed(each, decimals(low, high)) for each in (value, low, high))
    return Numeral(f"{middle} ({first} to {last})")


def p_value(p: float | None) -> Numeral:
    return Numeral("<0.001") if p is not None and p < 0.001 else number(p)


def event(data: Row) -> str | None:
    """Return the class whose risk a data set's models predict, if there is one."""
    found: str | None = data.classes[1] if data.horizons else data.positive
    return found


def time(data: Row, value: float) -> str:
    """Write a time of follow-up. Only its column's name can tell the unit."""
    column = data.follow_up_label or data.follow_up_column
    units = re.findall("(?<![a-z])(hour|day|week|month|year)s(?![a-z])", column.lower())
    if len(units) == 1:
        return f"{value:,g} {units[0]}{'s' * (value != 1)}"
    return f"time {value:,g}{f' ({column})' * (column.lower() != 'time')}"


def outcome(data: Row) -> str:
    """Return what a data set's models predict, in a phrase."""
    name = data.target_label or data.target
    by = f" by {time(data, data.horizons[0])}" if data.horizons else ""
    return name if event(data) is None else f"{name} = {event(data)}{by}"


def name_of_test(test: str) -> str:
    return _TESTS.get(test, test)
