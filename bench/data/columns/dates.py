"""Read dates and times as people and spreadsheets write them."""

from collections.abc import Mapping
from datetime import date

import polars as pl

from bench.data.columns.column import MICROSECONDS_PER_DAY

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|(?:19|20)\d\d-(?:0\d|1[012])"
    rf"|\d\d?[-. ]*{_MONTH}[-, ]*(?:\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}}"
)
_CLOCK = r"(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r"(?P<zone>z|utc|(?P<sign>[+-])(?P<zh>\d\d):?(?P<zm>\d\d)?)?"
DATE = rf"(?i)^(?P<day>{_DAY})(?:[t, ]+{_CLOCK} ?{_ZONE})?$"
# A spreadsheet counts days from the end of 1899, and SAS and Stata count them from 1960.
_DAY_NUMBER_OF = {1910: 3_654, 1970: 25_569, 1980: 29_221, 2000: 36_526, 2050: 54_789}


def plain_times(cells: pl.Series, time_zone: str | None) -> pl.Series:
    """Return durations as days, and dates and times as microseconds without a time zone.

    A time with a zone becomes the local time in `time_zone`. Other cells are unchanged.
    """
    if (dtype := cells.dtype) == pl.Duration:
        return cells.dt.total_microseconds() / MICROSECONDS_PER_DAY
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        cells = cells.dt.convert_time_zone(time_zone or "UTC").dt.replace_time_zone(None)
    if dtype in (pl.Date, pl.Datetime):
        return cells.dt.epoch("us").cast(pl.Datetime("us"))
    return cells


def read_dates(cells: pl.Series, time_zone: str | None) -> tuple[pl.Series, pl.Series]:
    """Read text as dates with the day first, and with the month first. Other cells are null.

    A time that states its offset from UTC becomes the local time in `time_zone`.
    """
    parts = cells.str.to_lowercase().str.extract_groups(DATE).struct.unnest()
    days = parts["day"].str.replace(r"[-., ]*([a-z]{3})[a-z]*", " ${1} ")
    days = days.str.replace_all(r"[-/., ]+", " ").str.strip_chars()
    days = days.str.replace(r"^(\d{4} \d\d)$", "${1} 01")

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    half = pl.col("half")
    afternoon = pl.when(half == "pm").then(12).otherwise(0)
    hours = pl.when(half.is_null()).then(part("h")).otherwise(part("h") % 12 + afternoon)
    zone = (60 * part("zh") + part("zm")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = 3600 * hours + 60 * (part("m") - zone) + part("s")
    clock = parts.select(pl.duration(microseconds=(seconds * 1e6).cast(pl.Int64))).to_series()

    def read(order: str) -> pl.Series:
        times = _read_days(days, order).cast(pl.Datetime("us")) + clock
        if time_zone is None:
            return times
        local = plain_times(times.dt.replace_time_zone("UTC"), time_zone)
        return local.zip_with(parts["zone"].is_not_null(), times)

    return read("%d %m"), read("%m %d")


def from_day_numbers(days: pl.Series, expected: bool) -> pl.Series:
    """Read a spreadsheet's day numbers as dates, with null for other numbers.

    Unless day numbers are `expected`, those before 2000 are null: they may be SAS's or Stata's.
    """
    first = 1 if expected else _DAY_NUMBER_OF[2000]
    known = days.set(~days.is_between(first, _DAY_NUMBER_OF[2050], "left").fill_null(False), None)
    seconds = ((known - _DAY_NUMBER_OF[1970]) * 86_400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(pl.Datetime("us"))


def day_number_columns(columns: Mapping[str, pl.Series]) -> list[str]:
    """Return which of a file's date columns hold a spreadsheet's day numbers.

    One column must lie after 1980, because SAS's or Stata's numbers would then lie after 2040.
    """
    medians = {}
    for name, cells in columns.items():
        if cells.dtype.is_numeric() or cells.dtype == pl.String:
            median = cells.cast(pl.Float64, strict=False).fill_nan(None).median()
            if isinstance(median, float) and _DAY_NUMBER_OF[1910] <= median < _DAY_NUMBER_OF[2050]:
                medians[name] = median
    return list(medians) if max(medians.values(), default=0) >= _DAY_NUMBER_OF[1980] else []


def order_shown(by_day: pl.Series, by_month: pl.Series) -> bool | None:
    """Return whether dates have the day first, given them parsed both ways, or None if unclear.

    The order that parses more cells wins.
    """
    failures = by_day.null_count(), by_month.null_count()
    return None if failures[0] == failures[1] else failures[0] < failures[1]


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
    # A two-digit year is never far in the future: a birth in 55 was in 1955.
    too_late = ~day.str.contains(r"\d{4}") & (found.dt.year() > date.today().year + 1)
    dates = pl.when(too_late).then(found.dt.offset_by("-100y")).otherwise(found)
    return days.to_frame("day").select(dates).to_series()
