"""How metrics, numbers and methods are written for people."""

from bench.report.document.tables import Numeral

NO_VALUE = Numeral("–")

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


def number(value: float | None, digits: int = 3) -> Numeral:
    return NO_VALUE if value is None else Numeral(f"{value:z.{digits}f}")


def signed(value: float | None) -> Numeral:
    """Write a value with its sign, which stays when it rounds to 0: a limit's side matters."""
    return NO_VALUE if value is None else Numeral(f"{round(value, 12) + 0.0:+.3f}")


def percent(share: float | None) -> Numeral:
    return NO_VALUE if share is None else Numeral(f"{share:.0%}")


def count(value: float | None) -> Numeral:
    """Write a count, which has a decimal when it is a mean over repeats or folds."""
    return NO_VALUE if value is None else Numeral(f"{value:,.1f}".removesuffix(".0"))


def measure(value: float | None) -> Numeral:
    """Write a quantity of any scale, to three significant digits or to the unit."""
    if value is None:
        return NO_VALUE
    return Numeral(f"{value:,.0f}" if 99.95 <= abs(value) < 1e9 else f"{value:z#.3g}")


def interval(low: float | None, high: float | None) -> Numeral:
    if low is None or high is None:
        return NO_VALUE
    return Numeral(f"{number(low)}{' to ' if low < 0 else '–'}{number(high)}")


def estimate(value: float | None, low: float | None, high: float | None) -> Numeral:
    if value is None or low is None or high is None or low == high:
        return number(value)
    return Numeral(f"{number(value)} ({interval(low, high)})")


def difference(value: float | None, low: float | None, high: float | None) -> Numeral:
    if value is None or low is None or high is None:
        return signed(value)
    return Numeral(f"{signed(value)} ({signed(low)} to {signed(high)})")


def p_value(p: float | None) -> Numeral:
    return Numeral("<0.001") if p is not None and p < 0.001 else number(p)


def name_of_test(test: str) -> str:
    return _TESTS.get(test, test)
