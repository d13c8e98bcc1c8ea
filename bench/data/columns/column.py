"""One column's cells to typed values, judging by all its rows. Every format comes through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, cast

import polars as pl

from bench.arrays import Ints, Mask
from bench.data.columns.dates import DATE, read_dates
from bench.data.columns.numbers import Marks, plain_numbers, read_numbers, without_decimal_commas
from bench.data.faults import DataError, quoted
from bench.data.spelling import LONG_CODE, clean, keys, number_text, value_keys
from bench.errors import counted

Kind = Literal["number", "flag", "text", "date", "other"]

_MISSING = (
    r"^(|\?|\.|NA|na|(?i:n/a|n\.a\.?|<na>|[+-]?nan|null|\\N"
    r"|#(n/a|na|div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|nv|wert!)))$"
)
_MOST_WAYS_TO_WRITE_A_GAP = 20
_MICROSECONDS_A_DAY = 86_400_000_000


@dataclass(frozen=True)
class Rules:
    """What is known of a column before its cells are seen."""

    name: str
    missing: tuple[str, ...] = ()
    marks: Marks = Marks()  # noqa: RUF009
    day_first: bool | None = None
    # "labels" have no bounds or units. "numbers" and "text" leave nothing to judge.
    expect: Literal["anything", "labels", "numbers", "text"] = "anything"


@dataclass(frozen=True, eq=False)
class Column:
    kind: Kind
    values: pl.Series  # Float64, Boolean, String or Datetime, by kind. Null is a missing value.
    # Why the column cannot be used as it is; its values are then text. It may yet be dropped.
    fault: DataError | None = None
    censored: pl.Series | None = None
    respelled: int = 0  # Cells that now have another cell's spelling.

    def rows(self, mask: Mask) -> "Column":
        censored = None if self.censored is None else self.censored.filter(mask)
        return replace(self, values=self.values.filter(mask), censored=censored)

    def is_empty(self) -> bool:
        return self.values.null_count() == len(self.values)

    def is_whole(self) -> bool:
        values = self.values
        return self.kind == "number" and ((values == values.floor()) & (values.abs() < 2**53)).all()

    def text(self) -> pl.Series:
        return number_text(self.values) if self.kind == "number" else self.values.cast(pl.String)

    def numbers(self) -> pl.Series:
        """Flags are 0 and 1, and dates are days since 1970."""
        if self.fault:
            raise self.fault
        if self.kind == "date":
            return self.values.dt.epoch("us") / _MICROSECONDS_A_DAY
        return self.values.cast(pl.Float64)


def type_column(cells: pl.Series, rules: Rules, lines: Ints) -> Column:
    dtype = cells.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Time):
        fault = DataError(f'"{rules.name}" holds {dtype} values. Add it to `drop`.', "drop")
        return Column("other", pl.repeat(None, len(cells), dtype=pl.String, eager=True), fault)
    if dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / _MICROSECONDS_A_DAY
    elif dtype.is_temporal():
        moments = cells.cast(pl.Datetime("us")) if dtype == pl.Date else cells
        return Column("date", moments.dt.epoch("us").cast(pl.Datetime("us")))
    if cells.dtype.is_float() and rules.expect == "text":
        cells = number_text(cells.cast(pl.Float64))
    if rules.expect != "text" and (numbers := _if_plain(cells, rules)) is not None:
        return Column("number", _without_missing(numbers, rules))
    return _type_text(cells.cast(pl.String), rules, lines)


def _if_plain(cells: pl.Series, rules: Rules) -> pl.Series | None:
    """The quick way, for a column of nothing but ordinary numbers and gaps."""
    if cells.dtype.is_float() or cells.dtype.is_integer():
        numbers = plain_numbers(cells)
    elif (pointed := without_decimal_commas(cells.cast(pl.String), rules.marks)) is not None:
        numbers = plain_numbers(pointed)
    else:
        return None
    if numbers.null_count() > cells.null_count():
        others = cells.filter(numbers.is_null()).drop_nulls().unique().cast(pl.String)
        if len(others) > _MOST_WAYS_TO_WRITE_A_GAP or not _are_gaps(
            frozenset(others), rules.missing
        ):
            return None
    may_be_codes = not cells.dtype.is_float() and cast(float, numbers.max() or 0) >= 1e15
    return None if may_be_codes else numbers


@lru_cache(maxsize=64)  # The columns of a wide table write their gaps alike.
def _are_gaps(cells: frozenset[str], missing: tuple[str, ...]) -> bool:
    return _is_missing(clean(pl.Series(list(cells))), missing).all()


def _is_missing(cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    usual = cells.str.contains(_MISSING)
    return usual | keys(cells).is_in(value_keys(missing).to_list()) if missing else usual


def _without_missing(numbers: pl.Series, rules: Rules) -> pl.Series:
    if not rules.missing:
        return numbers
    codes = plain_numbers(pl.Series(rules.missing)).drop_nulls().to_list()
    return numbers.set(numbers.is_in(codes).fill_null(False), None)


def _type_text(cells: pl.Series, rules: Rules, lines: Ints) -> Column:
    distinct = cells.drop_nulls().alias("cell").value_counts(name="count")
    raw = distinct["cell"]
    words = clean(raw) if raw.str.contains(r"[^A-Za-z0-9_.,+-]").any() else raw
    present = ~_is_missing(words, rules.missing)
    raw, words, counts = (
        raw.filter(present),
        words.filter(present),
        distinct["count"].filter(present),
    )

    def spread(values: pl.Series) -> pl.Series:
        if raw.is_empty():
            return values.extend_constant(None, len(cells))
        return cells.replace_strict(raw, values, default=None, return_dtype=values.dtype)

    def as_text(fault: DataError | None = None, kind: Kind = "text") -> Column:
        spelled = _commonest_spelling(words, counts)
        return Column(
            kind, spread(spelled), fault, None, int(counts.filter(spelled != words).sum())
        )

    def fault_at(wrong: pl.Series, what: str, cure: str, key: str) -> DataError:
        rows = spread(wrong).arg_true()
        more = f" (the first of {counted(len(rows), 'such cell')})" if len(rows) > 1 else ""
        cell = quoted([cells[rows[0]].strip()])
        place = f'row {lines[rows[0]]}, column "{rules.name}"'
        return DataError(f"{place}: {cell} {what}{more}. {cure}", key)

    def share(mask: pl.Series) -> float:
        return float(counts.filter(mask).sum()) / float(counts.sum())

    if rules.expect == "text":
        return as_text()
    if words.is_empty():
        return Column("number", spread(words.cast(pl.Float64)))
    if words.str.contains("(?i)^(true|false)$").all():
        return Column("flag", spread(words.str.to_lowercase() == "true"))
    if rules.expect != "numbers" and not words.str.contains(r"\d").any():
        return as_text()
    if share(words.str.contains(DATE)) >= 0.5:
        dates = read_dates(words, rules.day_first)
        if dates is None:
            cure = "Set `day_first` to true or false."
            fault = fault_at(words.is_not_null(), "may be day or month first", cure, "day_first")
        elif dates.has_nulls():
            cure = "Correct the cell, or list it in `missing`."
            fault = fault_at(dates.is_null(), "is not a date", cure, "missing")
        else:
            return Column("date", spread(dates))
        return as_text(fault, "date")
    if words.str.contains(LONG_CODE).any() and words.str.contains(r"^\d+$").all():
        return as_text()

    numbers = read_numbers(words, rules.marks, measured=rules.expect != "labels")
    stray = numbers.values.is_null()
    if stray.any():
        many = (~stray).sum() > max(10, len(words) / 5)
        if not (many or share(~stray) >= 0.5 or rules.expect == "numbers"):
            return as_text()
        cure = _stray_cure(rules.name, words.filter(stray).sort().to_list())
        return as_text(fault_at(stray, "is not a number", cure, "missing"))
    if numbers.unclear.any():
        cure = 'Name the decimal mark: decimal = "." or decimal = ",".'
        what = "may have a decimal mark or a thousands mark"
        return as_text(fault_at(numbers.unclear, what, cure, "decimal"))
    censored = spread(numbers.censored) if numbers.censored.any() else None
    return Column("number", _without_missing(spread(numbers.values), rules), None, censored)


def _stray_cure(name: str, strays: Sequence[str]) -> str:
    listed = f'missing = {{ "{name}" = [{quoted(strays)}] }}' if len(strays) <= 3 else "`missing`"
    return (
        f"Correct it in the file, or mark it as missing with {listed}. "
        "If the column holds categories, add it to `categorical`."
    )


def _commonest_spelling(words: pl.Series, counts: pl.Series) -> pl.Series:
    frame = pl.DataFrame({"word": words, "key": keys(words), "count": counts})
    if frame["key"].n_unique() == len(frame):
        return words
    frame = frame.with_columns(pl.col("count").sum().over("word"))
    ranked = frame.sort("count", "word", descending=[True, False]).unique("key", keep="first")
    return frame["key"].replace_strict(ranked["key"], ranked["word"])
