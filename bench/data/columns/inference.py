"""Infer how to read a column, such as its type, unit and decimal mark, from the training file."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import cast

import polars as pl

from bench.arrays import Ints
from bench.data.columns.column import Column, as_text
from bench.data.columns.dates import DATE, order_shown
from bench.data.columns.missing import codes_labelled_missing, is_missing
from bench.data.columns.numbers import (
    AMBIGUOUS_POINT,
    Marks,
    infer_decimal,
    infer_unit,
    parse_numbers,
    plain_numbers,
    strip_numbers,
)
from bench.data.columns.parser import PAIR, FileSettings, RawColumn, parse, read_column
from bench.data.columns.stray_cells import advice_for
from bench.data.errors import DataError, quoted
from bench.data.fixes import Fix
from bench.data.spelling import LONG_CODE, clean, keys
from bench.data.table import Description, Kind
from bench.errors import counted

# This matches 007 and 038.9, but not 05.3, which is a measurement of fixed width.
_ZERO_PADDED = r"^0(\d+|\d\d+\.\d+)$"
# Registries pad times with zeros too, as in a "Survival months" of 0004.
_NAMED_LIKE_A_TIME = re.compile("days|weeks|months|years|time", re.IGNORECASE)
_MAX_SCALE_LABELS = 3  # A scale may have labels at its ends and in its middle.
_MIN_PAIRS = 11  # Fewer values, such as 20/20 and 20/40, are categories.


@dataclass(frozen=True)
class Rules:
    """What the suite and the file's metadata say about a column, before its type is inferred."""

    name: str
    missing: tuple[str, ...] = ()
    marks: Marks = Marks()  # noqa: RUF009
    day_first: bool | None = None
    measured: bool = True  # Only measurements have bounds and units.
    categorical: bool = False  # The suite lists the column in `categorical`.
    numeric: bool = False  # Its role needs numbers, as a follow-up's does, so 0004 is not a code.
    pair: bool = False  # Each cell holds two numbers, as 167/92 does.
    day_numbers: bool = False  # If it holds numbers, they are a spreadsheet's dates.
    value_labels: tuple[tuple[str, str], ...] = ()
    level_order: tuple[str, ...] = ()


@dataclass
class _BadCells(Exception):
    """Raised when some cells do not fit their column's type, such as a word among numbers."""

    cells: pl.Series
    what: str  # The words that follow the first such cell in the message.
    key: str
    advice: str = ""
    fixes: Sequence[Fix] = ()
    kind: Kind = "text"


def infer_column(cells: pl.Series, rules: Rules, lines: Ints) -> Column:
    """Infer a column's type and format from its cells, and return the parsed column.

    If some cells do not fit, the column is read as text and carries the error. `lines` gives each
    row's number for the message.
    """
    dtype = cells.dtype
    about = Description(
        rules.name,
        "text",
        missing=rules.missing,
        decimal=rules.marks.decimal,
        day_first=rules.day_first,
        time_zone=dtype.time_zone if isinstance(dtype, pl.Datetime) else None,
        pair=rules.pair,
    )
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Time):
        error = DataError(
            f'"{rules.name}" holds {dtype} values, which are neither numbers nor text.', "drop"
        )
        nothing = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
        return Column("other", nothing, error, description=about)
    if rules.value_labels and not dtype.is_temporal():
        return _infer_labelled(cells, about, rules, lines)
    raw = RawColumn(cells, about, FileSettings())
    try:
        about = _infer(raw, about, rules)
    except _BadCells as bad:
        error = _error(bad, raw, rules.name, lines)
        if rules.pair:
            raise error from None
        return replace(_read_text(raw, about), kind=bad.kind, error=error)
    if about.kind == "number" and rules.day_numbers:
        about = replace(about, kind="date", day_numbers=True)
    if about.kind == "text" and not _are_codes(raw.distinct.words, rules):
        column = _read_text(raw, about)
    else:
        column = parse(raw, about, FileSettings(about.decimal, day_first=about.day_first))
    return replace(column, level_order=rules.level_order)


def _infer(raw: RawColumn, about: Description, rules: Rules) -> Description:
    """Return the description with the inferred type, and its unit, decimal mark or date order."""
    if raw.cells.dtype == pl.Datetime:
        return replace(about, kind="date")
    if _holds_plain_numbers(raw, rules) or (words := raw.distinct.words).is_empty():
        return replace(about, kind="number")
    if rules.pair:
        if not (paired := words.str.contains(PAIR)).all():
            raise _stray_cells(rules.name, words, ~paired, "is not two numbers")
        return about
    if words.str.contains("(?i)^(true|false)$").all():
        return replace(about, kind="flag")
    if not words.str.contains(r"\d").any():
        return about
    if _share(raw, words.str.contains(DATE)) >= 0.5:
        return _infer_dates(raw, about)
    if words.str.contains(LONG_CODE).any() and words.str.contains(r"^\d+$").all():
        return about
    if _are_codes(words, rules):
        return replace(about, coded=not plain_numbers(words).has_nulls())
    return _infer_numbers(raw, about, rules)


def _holds_plain_numbers(raw: RawColumn, rules: Rules) -> bool:
    """Return whether a quick cast shows that the column holds numbers, with no doubt left."""
    cells, marks = raw.cells, rules.marks
    is_text = not cells.dtype.is_numeric()
    if rules.pair or (is_text and rules.categorical):
        return False
    if (numbers := raw.quick_numbers(marks.decimal)) is None:
        return False
    is_certain = marks.declared or marks.points != marks.commas
    if is_text and not is_certain and raw.text.str.contains(AMBIGUOUS_POINT).any():
        return False
    if cells.dtype.is_float() or (lowest := numbers.arg_min()) is None:
        return True
    # If any code is padded with zeros, the lowest one is.
    return not re.match(r"0\d", str(cells[lowest])) and cast(float, numbers.max()) < 1e15


def _infer_dates(raw: RawColumn, about: Description) -> Description:
    by_day, by_month = raw.dates
    day_first = order_shown(by_day, by_month) if about.day_first is None else about.day_first
    if day_first is None and not by_day.equals(by_month):
        fixes = [
            Fix("day_first", "If the day comes first", {"day_first": True}),
            Fix("month_first", "If the month does", {"day_first": False}),
        ]
        every_cell = raw.distinct.words.is_not_null()
        raise _BadCells(
            every_cell, "may be day or month first", "day_first", fixes=fixes, kind="date"
        )
    if (dates := by_day if day_first else by_month).has_nulls():
        advice = "Correct the cell, or list it in `missing`."
        raise _BadCells(dates.is_null(), "is not a date", "missing", advice, kind="date")
    return replace(about, kind="date", day_first=day_first)


def _infer_numbers(raw: RawColumn, about: Description, rules: Rules) -> Description:
    """Describe the column as numbers, or leave it text if too few of its cells are numbers."""
    words = raw.distinct.words
    unit = infer_unit(words) if rules.measured else None
    stripped, has_bound = strip_numbers(words, [unit] if unit else [])
    stray = parse_numbers(stripped, ".").is_null()
    # Bounds without any exact number, such as "<50" and ">=50", are categories.
    if not rules.measured or (len(words) > 1 and (stray | has_bound).all()):
        stray |= has_bound
    if stray.any():
        if (~stray).sum() <= max(10, len(words) / 5) and _share(raw, ~stray) < 0.5:
            return about
        raise _stray_cells(rules.name, words, stray, "is not a number")
    decimal, ambiguous = infer_decimal(stripped, rules.marks)
    if ambiguous.any():
        fixes = [
            Fix("decimal_point", "If the decimal mark is a point", {"decimal": "."}),
            Fix("decimal_comma", "If it is a comma", {"decimal": ","}),
        ]
        what = "may have a decimal mark or a thousands mark"
        raise _BadCells(ambiguous, what, "decimal", fixes=fixes)
    return replace(about, kind="number", unit=unit, decimal=decimal)


def _share(raw: RawColumn, distinct_cells: pl.Series) -> float:
    """Return the share of the non-missing rows that hold these distinct cells."""
    counts = raw.distinct.counts
    return float(counts.filter(distinct_cells).sum()) / float(counts.sum())


def _are_codes(words: pl.Series, rules: Rules) -> bool:
    """Return whether cells such as 007 are codes, whose zeros would be lost if read as numbers."""
    if rules.numeric or not words.str.contains(r"^[A-Z]?\d+(\.\d+)?$").all():
        return False
    if rules.categorical and words.str.contains(r"^0\d|\.\d+0$").any():
        return True
    if _NAMED_LIKE_A_TIME.search(rules.name):
        return False
    widths, padded = words.str.extract(r"^(\w+)").str.len_chars(), words.str.contains(_ZERO_PADDED)
    return padded.any() and widths.filter(padded).min() == widths.min()


def _read_text(raw: RawColumn, about: Description) -> Column:
    """Read a column of text, with each value in its commonest spelling."""
    words = raw.distinct.words
    frame = pl.DataFrame({"word": words, "key": keys(words), "count": raw.distinct.counts})
    if frame["key"].n_unique() == len(frame):
        return parse(raw, about, FileSettings())
    frame = frame.filter(pl.col("key").is_duplicated()).group_by("key", "word").sum()
    commonest = frame.sort("count", "word", descending=[True, False]).unique("key", keep="first")
    column = parse(raw, replace(about, levels=tuple(commonest["word"])), FileSettings())
    respelled = int(frame["count"].sum()) - int(commonest["count"].sum())
    return replace(column, description=about, respelled=respelled)


def _error(bad: _BadCells, raw: RawColumn, name: str, lines: Ints) -> DataError:
    rows = raw.spread(bad.cells).arg_true()
    more = f" (the first of {counted(len(rows), 'such cell')})" if len(rows) > 1 else ""
    cell = quoted([raw.text[rows[0]].strip()])
    place = f'row {lines[rows[0]]}, column "{name}"'
    return DataError(f"{place}: {cell} {bad.what}{more}. {bad.advice}".strip(), bad.key, *bad.fixes)


def _stray_cells(name: str, words: pl.Series, stray: pl.Series, what: str) -> _BadCells:
    advice, fixes = advice_for(
        name, words.filter(stray).unique().sort().to_list(), infer_unit(words)
    )
    return _BadCells(stray, what, "missing", advice, fixes)


def _infer_labelled(cells: pl.Series, about: Description, rules: Rules, lines: Ints) -> Column:
    """Read a column with value labels, as from SPSS: as categories, or numbers if few have one."""
    labels, seen = dict(rules.value_labels), clean(as_text(cells.drop_nulls().unique()))
    by_code, by_label = (
        is_missing(pl.Series(each), rules.missing) for each in zip(*labels.items(), strict=True)
    )
    marked = pl.Series(list(labels)).filter(by_code | by_label).to_list()

    def missing_values(measured: bool) -> tuple[str, ...]:
        codes = marked + codes_labelled_missing(labels, measured)
        return (*rules.missing, *codes, *(labels[code] for code in codes))

    def present(missing: tuple[str, ...]) -> pl.Series:
        return seen.filter(~is_missing(seen, missing))

    missing = missing_values(measured=True)
    if cells.dtype.is_numeric() and not (
        rules.categorical or _are_categories(labels.keys() - missing, present(missing).to_list())
    ):
        column = infer_column(cells, replace(rules, missing=missing, value_labels=()), lines)
        assert column.description
        about = replace(column.description, value_labels=rules.value_labels)
        return replace(column, description=about)
    missing = missing_values(measured=False)
    numbers = plain_numbers(codes := present(missing))
    coded = not numbers.has_nulls()
    about = replace(about, missing=missing, value_labels=rules.value_labels, coded=coded)
    in_order = codes.gather(numbers.arg_sort()) if coded else codes.sort()
    column = read_column(cells, about, FileSettings(value_labels=labels))
    return replace(column, level_order=tuple(in_order.replace(labels)))


def _are_categories(labelled: Collection[str], seen: Collection[str]) -> bool:
    """Return whether a numeric column with value labels, as from SPSS, holds categories.

    Otherwise it is a scale on which only a few values have a label. `labelled` are the values with
    a label, and `seen` those that occur.
    """
    unlabelled = [float(code) for code in set(seen) - set(labelled)]
    if not unlabelled:
        return bool(seen)
    codes = [float(code) for code in labelled]
    if len(unlabelled) >= len(codes):
        return False
    return len(codes) > _MAX_SCALE_LABELS or not any(
        min(codes) < x < max(codes) for x in unlabelled
    )


def holds_pairs(sample: pl.Series) -> bool:
    """Return whether most cells are two numbers with the larger first, as blood pressures are."""
    if sample.dtype != pl.String or not sample.str.contains("/", literal=True).any():
        return False
    cells = sample.str.strip_chars().filter(sample.str.contains(r"\d"))
    pairs = cells.filter(cells.str.contains(PAIR))
    first, second = (pairs.str.extract(part).cast(pl.Int64) for part in (r"^(\d+)", r"(\d+)$"))
    return pairs.n_unique() >= _MIN_PAIRS and (first > second).sum() > 0.8 * len(cells)
