"""Dates as people write them."""

from datetime import date

import polars as pl

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|(?:19|20)\d\d-(?:0\d|1[012])"
    rf"|\d\d?[-. ]*{_MONTH}[-, ]*(?:\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}}"
)
_CLOCK = r"(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r"(?:z|utc|(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d)?)?"
DATE = rf"(?i)^(?P<day>{_DAY})(?:[t, ]+{_CLOCK} ?{_ZONE})?$"
_SERIAL_OF_1970 = 25_569


def read_dates(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Read the cells with the day first, and with the month first. Null is no date."""
    parts = cells.str.to_lowercase().str.extract_groups(DATE).struct.unnest()
    days = parts["day"].str.replace(r"[-., ]*([a-z]{3})[a-z]*", " ${1} ")
    days = days.str.replace_all(r"[-/., ]+", " ").str.strip_chars()
    days = days.str.replace(r"^(\d{4} \d\d)$", "${1} 01")
    by_day, by_month = _read_days(days, "%d %m"), _read_days(days, "%m %d")

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    half = pl.col("half")
    hours = pl.when(half.is_null()).then(part("h")).otherwise(part("h") % 12 + 12 * (half == "pm"))
    zone = (60 * part("zh") + part("zm")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = 3600 * hours + 60 * (part("m") - zone) + part("s")
    clock = parts.select(pl.duration(microseconds=(seconds * 1e6).cast(pl.Int64))).to_series()
    return by_day.cast(pl.Datetime("us")) + clock, by_month.cast(pl.Datetime("us")) + clock


def from_serial(days: pl.Series) -> pl.Series:
    """Read a spreadsheet's day numbers, from 2000 to 2049. Lower ones may be SAS's or Stata's."""
    known = days.set(~days.is_between(36_526, 54_788).fill_null(False), None)
    seconds = ((known - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(pl.Datetime("us"))


def order_shown(by_day: pl.Series, by_month: pl.Series) -> bool | None:
    """Return whether the day is first, if one order reads more of the cells than the other."""
    gaps = by_day.null_count(), by_month.null_count()
    return None if gaps[0] == gaps[1] else gaps[0] < gaps[1]


def _read_days(days: pl.Series, order: str) -> pl.Series:
    day = pl.col("day")
    shapes = {
        r"^\d{4} ": ["%Y %m %d"],
        r" \d{4}$": [f"{order} %Y", "%d %b %Y", "%b %d %Y"],
        r"^\d\d? \w+ \d\d$": [f"{order} %y", "%d %b %y"],
    }
    tries = [
        pl.when(day.str.contains(shape)).then(day.str.to_date(form, strict=False))
        for shape, forms in shapes.items()
        for form in forms
    ]
    found = pl.coalesce(tries)
    # With a year of two digits, a birth in 55 was in 1955.
    too_late = ~day.str.contains(r"\d{4}") & (found.dt.year() > date.today().year + 1)
    dates = pl.when(too_late).then(found.dt.offset_by("-100y")).otherwise(found)
    return days.to_frame("day").select(dates).to_series()
