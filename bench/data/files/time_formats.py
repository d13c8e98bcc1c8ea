"""Convert the numbers that SPSS, Stata and SAS store for dates, times and durations.

Only a column's display format shows that it holds one of these. pyreadstat converts a few of the
formats, and turns a duration of 36:00 into the clock time 12:00, so we convert all of them here.
"""

import re
from datetime import datetime
from typing import Literal, NamedTuple

import polars as pl

_SECOND = 1_000_000  # Every unit is given in microseconds.
_DAY = 86_400 * _SECOND
_ORIGINS = {
    "SPSS": datetime(1582, 10, 14),
    "Stata": datetime(1960, 1, 1),
    "SAS": datetime(1960, 1, 1),
}
_MAX_CLOCK_DAYS = 2_000


class _Format(NamedTuple):
    pattern: str
    # A "clock" format shows only the time of day, of either a duration or a full date and time.
    meaning: Literal["date", "duration", "clock"]
    unit: int


_WIDTH = r"[\d.]*"
_FORMATS = {
    "SPSS": [
        _Format(rf"([AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS){_WIDTH}", "date", _SECOND),
        _Format(rf"[DM]?TIME{_WIDTH}", "duration", _SECOND),
    ],
    "Stata": [
        _Format(r"%-?t[cC]([Hh]{2}|MM|SS|[ap]\.?m|[AP]\.?M|[s:._])+", "clock", _SECOND // 1000),
        _Format(r"%-?t[cC].*", "date", _SECOND // 1000),
        _Format(r"%-?t?d.*", "date", _DAY),
    ],
    "SAS": [
        _Format(
            r"(DATE|DAY|DOWNAME|JUL(DAY|IAN)|MON(NAME|TH|YY)|QTRR?|YEAR|YYMON|WEEK(DAY|[UVW])"
            r"|(WEEK|WORD)DAT[EX]|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(B|E|IS)8601DA"
            rf"|NLDATE[A-Z]*|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|MINGUO|NENGO){_WIDTH}",
            "date",
            _DAY,
        ),
        _Format(
            r"(DATETIME|(DATE|MDY)AMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)"
            rf"|NLDATM[A-Z]*|EURDFDT){_WIDTH}",
            "date",
            _SECOND,
        ),
        _Format(rf"(TIME|HHMM|HOUR|MMSS|(B|E|IS)8601(T[MXZ]|LZ)){_WIDTH}", "duration", _SECOND),
        _Format(rf"(TOD|TIMEAMPM|NLTIME|NLTIMAP){_WIDTH}", "clock", _SECOND),
    ],
}
# Stata also counts weeks, months, quarters and half-years from 1960. Its %ty is a plain year.
_STATA_PERIODS_PER_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


def convert_times(column: pl.Series, package: str, display_format: str) -> pl.Series:
    """Return the column as dates or durations if its display format says so, or else unchanged.

    `package` is "SPSS", "Stata" or "SAS".
    """
    if not column.dtype.is_numeric():
        return column
    if package == "Stata" and (period := re.match(r"%-?t([wmqh])", display_format)):
        return _start_of_period(column, _STATA_PERIODS_PER_YEAR[period[1]])
    name = display_format if package == "Stata" else display_format.upper()
    for pattern, meaning, unit in _FORMATS[package]:
        if re.fullmatch(pattern, name):
            elapsed = (column.cast(pl.Float64) * unit).round().cast(pl.Int64, strict=False)
            is_short = (elapsed.abs() < _MAX_CLOCK_DAYS * _DAY).all()
            durations = elapsed.cast(pl.Duration("us"))
            if meaning == "duration" or (meaning == "clock" and is_short):
                return durations
            return pl.select(pl.lit(durations) + _ORIGINS[package]).to_series()
    return column


def _start_of_period(column: pl.Series, per_year: int) -> pl.Series:
    """Return the first day of each of Stata's periods, which count from the start of 1960."""
    periods = pl.lit(column).floor().cast(pl.Int64, strict=False)
    step = "{}w" if per_year == 52 else "{}mo"
    steps = periods % per_year * max(12 // per_year, 1)
    start = pl.datetime(1960 + periods // per_year, 1, 1).dt.offset_by(pl.format(step, steps))
    return pl.select(start.alias(column.name)).to_series()
