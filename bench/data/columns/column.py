"""One column's cells to typed values, judging by all its rows. Every format comes through here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np
import polars as pl

from bench.arrays import Ints, Mask
from bench.data.columns.dates import DATE, order_shown, read_dates
from bench.data.columns.labelled import labels_missing, names_categories
from bench.data.columns.numbers import Marks, plain_numbers, read_numbers, without_decimal_commas
from bench.data.columns.stray_cells import advice_for
from bench.data.faults import DataError, quoted
from bench.data.fixes import Fix
from bench.data.spelling import LONG_CODE, clean, keys, number_text, value_keys
from bench.data.table import Description, Kind
from bench.errors import counted

_MISSING = (
    r"^(|\?|\.|NA|na|(?i:n/a|n\.a\.?|<na>|[+-]?nan|null|\\N"
    r"|#(n/a|na|div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|nv|wert!)))$"
)
PAIR = r"^\d{2,3} ?/ ?\d{2,3}$"
# 007 and 038.9, but not 05.3, which is a measurement of fixed width.
_ZERO_PADDED = r"^0(\d+|\d\d+\.\d+)$"
_MOST_WAYS_TO_WRITE_A_GAP = 20
_MICROSECONDS_A_DAY = 86_400_000_000


@dataclass(frozen=True)
class Rules:
    """What is known of a column before its cells are seen."""

    name: str
    missing: tuple[str, ...] = ()
    marks: Marks = Marks()  # noqa: RUF009
    day_first: bool | None = None
    measured: bool = True  # Only measurements have bounds and units.
    categorical: bool = False
    pair: bool = False
    value_labels: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Doubt:
    """Cells of another file that do not fit their column's description."""

    column: str
    kind: str  # "unreadable", "unseen_category", "far_outside", "empty_row" or "undefined".
    rows: Mask
    what: str  # It follows the column's name, and quotes no cell.
    cure: str = ""
    # For a column that is coded otherwise: each new value, and the category it seems to mean.
    recoded: dict[str, str] | None = None

    @property
    def unusable(self) -> bool:
        """Return whether not even SQL can use the cells, as it can a new or a far value."""
        return bool(self.recoded) or self.kind == "unreadable"


@dataclass(frozen=True, eq=False)
class Column:
    kind: Kind
    values: pl.Series  # Float64, Boolean, String or Datetime, by kind. Null is a missing value.
    # Why the column cannot be used as it is; its values are then text. It may yet be dropped.
    fault: DataError | None = None
    censored: pl.Series | None = None
    respelled: int = 0  # Cells that now have another cell's spelling.
    codes: pl.Series | None = None  # What stands behind labels, or behind text such as 007.
    description: Description | None = None
    doubts: tuple[Doubt, ...] = ()  # With those of the columns that it is derived from.

    def rows(self, mask: Mask) -> "Column":
        return replace(
            self,
            values=self.values.filter(mask),
            censored=None if self.censored is None else self.censored.filter(mask),
            codes=None if self.codes is None else self.codes.filter(mask),
            doubts=tuple(replace(doubt, rows=doubt.rows[mask]) for doubt in self.doubts),
        )

    def is_empty(self) -> bool:
        return self.values.null_count() == len(self.values)

    def is_whole(self) -> bool:
        if self.kind != "number":
            return False
        values = self.values.drop_nulls().to_numpy()
        return bool(((values == np.floor(values)) & (np.abs(values) < 2**53)).all())

    def text(self) -> pl.Series:
        return number_text(self.values) if self.kind == "number" else self.values.cast(pl.String)

    def numbers(self) -> pl.Series:
        """Return the values as numbers: flags as 0 and 1, and dates as days since 1970."""
        if self.fault:
            raise self.fault
        if self.kind == "date":
            return self.values.dt.epoch("us") / _MICROSECONDS_A_DAY
        return self.values.cast(pl.Float64)


def type_column(cells: pl.Series, rules: Rules, lines: Ints) -> Column:
    """Type a column of the training file, and describe how that was done."""
    if rules.value_labels and not cells.dtype.is_temporal():
        return _type_labelled(cells, rules, lines)
    cells = in_plain_types(cells)
    dtype = cells.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Time):
        fault = DataError(
            f'"{rules.name}" holds {dtype} values, which are neither numbers nor text.', "drop"
        )
        values = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
        return _described(Column("other", values, fault), rules)
    if dtype == pl.Datetime:
        return _described(Column("date", cells), rules)
    if not rules.pair and (numbers := _if_plain(cells, rules)) is not None:
        return _described(Column("number", without_missing(numbers, rules.missing)), rules)
    return _type_text(cells.cast(pl.String), rules, lines)


def in_plain_types(cells: pl.Series) -> pl.Series:
    """Return durations as days, and dates and times as microseconds without a time zone."""
    if (dtype := cells.dtype) == pl.Duration:
        return cells.dt.total_microseconds() / _MICROSECONDS_A_DAY
    if dtype in (pl.Date, pl.Datetime):
        return cells.dt.epoch("us").cast(pl.Datetime("us"))
    return cells


def as_words(cells: pl.Series) -> pl.Series:
    """Return cells of any type as text, with whole numbers written without a fraction."""
    if not cells.dtype.is_float():
        return cells.cast(pl.String)
    return number_text(cells.fill_nan(None))


def spread_over(cells: pl.Series, distinct: pl.Series, values: pl.Series) -> pl.Series:
    """Return each cell's value, given those of the distinct cells. Any other cell is missing."""
    if distinct.is_empty():
        return values.extend_constant(None, len(cells))
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)


def as_codes(words: pl.Series) -> pl.Series:
    """Return the words as numbers if all of them are."""
    numbers = plain_numbers(words)
    return numbers if numbers.null_count() == words.null_count() else words


def _described(column: Column, rules: Rules, **found: Any) -> Column:
    facts = {"decimal": rules.marks.decimal, "day_first": rules.day_first, "pair": rules.pair}
    found = facts | {fact: value for fact, value in found.items() if value is not None}
    kind = "text" if column.fault else column.kind
    return replace(
        column, description=Description(rules.name, kind, missing=rules.missing, **found)
    )


def _type_labelled(cells: pl.Series, rules: Rules, lines: Ints) -> Column:
    """Type codes with labels: as categories, or as numbers where only a few have a label."""
    labels, codes = dict(rules.value_labels), as_words(cells)

    def without(gaps: Sequence[str]) -> tuple[Rules, pl.Series]:
        missing = (*rules.missing, *gaps, *(labels[code] for code in gaps))
        kept = codes.set(is_missing(clean(codes), missing).fill_null(False), None)
        return replace(rules, missing=missing, value_labels=()), kept

    by_code, by_label = (
        is_missing(pl.Series(each), rules.missing) for each in zip(*labels.items(), strict=True)
    )
    marked = pl.Series(list(labels)).filter(by_code | by_label).to_list()
    plain, kept = without(marked + labels_missing(labels, measured=True))
    real = [code for code in labels if code not in plain.missing]
    if cells.dtype.is_numeric() and not (
        rules.categorical or names_categories(real, kept.drop_nulls().unique().to_list())
    ):
        column = type_column(cells, plain, lines)
    else:
        plain, kept = without(marked + labels_missing(labels, measured=False))
        column = _described(Column("text", kept.replace(labels), codes=as_codes(kept)), plain)
    assert column.description
    return replace(column, description=replace(column.description, value_labels=rules.value_labels))


def _if_plain(cells: pl.Series, rules: Rules) -> pl.Series | None:
    """Return the numbers quickly, if the column holds only ordinary numbers and gaps."""
    if cells.dtype.is_float() or cells.dtype.is_integer():
        numbers = plain_numbers(cells)
    elif rules.categorical:
        return None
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
    if cells.dtype.is_float() or (lowest := numbers.arg_min()) is None:
        return numbers
    # Of codes that are padded with zeros, the lowest is.
    may_be_codes = re.match(r"0\d", str(cells[lowest])) or cast(float, numbers.max()) >= 1e15
    return None if may_be_codes else numbers


@lru_cache(maxsize=64)  # The columns of a wide table write their gaps alike.
def _are_gaps(cells: frozenset[str], missing: tuple[str, ...]) -> bool:
    return is_missing(clean(pl.Series(list(cells))), missing).all()


def is_missing(cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    usual = cells.str.contains(_MISSING)
    return usual | keys(cells).is_in(value_keys(missing).to_list()) if missing else usual


def without_missing(numbers: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    if not missing:
        return numbers
    codes = plain_numbers(pl.Series(missing)).drop_nulls().to_list()
    return numbers.set(numbers.is_in(codes).fill_null(False), None)


def _type_text(cells: pl.Series, rules: Rules, lines: Ints) -> Column:
    distinct = cells.drop_nulls().alias("cell").value_counts(name="count")
    raw = distinct["cell"]
    words = clean(raw) if raw.str.contains(r"[^A-Za-z0-9_.,+-]").any() else raw
    present = ~is_missing(words, rules.missing)
    raw, words, counts = (each.filter(present) for each in (raw, words, distinct["count"]))
    spread = partial(spread_over, cells, raw)

    def as_text(fault: DataError | None = None, kind: Kind = "text") -> Column:
        spelled = _commonest_spelling(words, counts)
        respelled = int(counts.filter(spelled != words).sum())
        values = cells if len(raw) == len(distinct) and spelled.equals(raw) else spread(spelled)
        return _described(Column(kind, values, fault, None, respelled), rules)

    def fault_at(wrong: pl.Series, what: str, advice: str, key: str, *fixes: Fix) -> DataError:
        rows = spread(wrong).arg_true()
        more = f" (the first of {counted(len(rows), 'such cell')})" if len(rows) > 1 else ""
        cell = quoted([cells[rows[0]].strip()])
        place = f'row {lines[rows[0]]}, column "{rules.name}"'
        return DataError(f"{place}: {cell} {what}{more}. {advice}".strip(), key, *fixes)

    def share(mask: pl.Series) -> float:
        return float(counts.filter(mask).sum()) / float(counts.sum())

    if words.is_empty():
        return _described(Column("number", spread(words.cast(pl.Float64))), rules)
    if rules.pair:
        if (paired := words.str.contains(PAIR)).all():
            return as_text()
        advice, fixes = advice_for(rules.name, words.filter(~paired).unique().sort().to_list())
        raise fault_at(~paired, "is not two numbers", advice, "missing", *fixes)
    if words.str.contains("(?i)^(true|false)$").all():
        return _described(Column("flag", spread(words.str.to_lowercase() == "true")), rules)
    if not words.str.contains(r"\d").any():
        return as_text()
    if share(words.str.contains(DATE)) >= 0.5:
        by_day, by_month = read_dates(words)
        day_first = order_shown(by_day, by_month) if rules.day_first is None else rules.day_first
        dates = by_day if day_first else by_month
        if day_first is None and not by_day.equals(by_month):
            fault = fault_at(
                words.is_not_null(),
                "may be day or month first",
                "",
                "day_first",
                Fix("day_first", "If the day comes first", {"day_first": True}),
                Fix("month_first", "If the month does", {"day_first": False}),
            )
        elif dates.has_nulls():
            cure = "Correct the cell, or list it in `missing`."
            fault = fault_at(dates.is_null(), "is not a date", cure, "missing")
        else:
            return _described(Column("date", spread(dates)), rules, day_first=day_first)
        return as_text(fault, "date")
    if words.str.contains(LONG_CODE).any() and words.str.contains(r"^\d+$").all():
        return as_text()
    if _are_codes(words, rules.categorical):
        return _described(Column("text", spread(words), codes=spread(as_codes(words))), rules)

    numbers = read_numbers(words, rules.marks, rules.measured)
    stray = numbers.values.is_null()
    if stray.any():
        if not ((~stray).sum() > max(10, len(words) / 5) or share(~stray) >= 0.5):
            return as_text()
        advice, fixes = advice_for(rules.name, words.filter(stray).unique().sort().to_list())
        return as_text(fault_at(stray, "is not a number", advice, "missing", *fixes))
    if numbers.unclear.any():
        fixes = [
            Fix("decimal_point", "If the decimal mark is a point", {"decimal": "."}),
            Fix("decimal_comma", "If it is a comma", {"decimal": ","}),
        ]
        what = "may have a decimal mark or a thousands mark"
        return as_text(fault_at(numbers.unclear, what, "", "decimal", *fixes))
    censored = spread(numbers.censored) if numbers.censored.any() else None
    values = without_missing(spread(numbers.values), rules.missing)
    column = Column("number", values, None, censored)
    return _described(column, rules, unit=numbers.unit, decimal=numbers.decimal)


def _are_codes(words: pl.Series, categorical: bool) -> bool:
    """Return whether reading the words as numbers would lose zeros that belong to a code."""
    if not words.str.contains(r"^[A-Z]?\d+(\.\d+)?$").all():
        return False
    if categorical and words.str.contains(r"^0\d|\.\d+0$").any():
        return True
    widths, padded = words.str.extract(r"^(\w+)").str.len_chars(), words.str.contains(_ZERO_PADDED)
    return padded.any() and widths.filter(padded).min() == widths.min()


def _commonest_spelling(words: pl.Series, counts: pl.Series) -> pl.Series:
    frame = pl.DataFrame({"word": words, "key": keys(words), "count": counts})
    if frame["key"].n_unique() == len(frame):
        return words
    frame = frame.with_columns(pl.col("count").sum().over("word"))
    ranked = frame.sort("count", "word", descending=[True, False]).unique("key", keep="first")
    return frame["key"].replace_strict(ranked["key"], ranked["word"])
