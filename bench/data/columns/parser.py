"""Parse a column's cells by the type and format that were inferred from the training file.

Each cell is read by itself, so a row has the same values alone as among other rows.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from bench.data.columns.column import CellIssue, Column, as_text, spread_over
from bench.data.columns.dates import DATE, from_day_numbers, order_shown, plain_times, read_dates
from bench.data.columns.missing import (
    are_all_missing,
    codes_labelled_missing,
    is_missing,
    without_missing,
)
from bench.data.columns.numbers import (
    AMBIGUOUS_POINT,
    is_far,
    marks_in,
    parse_numbers,
    plain_numbers,
    strip_numbers,
    units_of,
)
from bench.data.errors import DataError
from bench.data.spelling import as_spelled_in, clean, keys
from bench.data.table import Description

PAIR = r"^\d{2,3} ?/ ?\d{2,3}$"
_MAX_MISSING_MARKS = 20
_BOOLEANS = {"true": "1", "false": "0"}
CORRECT_THE_CELL = "Correct the cell, or empty it."


@dataclass(frozen=True)
class FileSettings:
    """What the file that is being read, or its user, says about one of its columns."""

    decimal: str | None = None
    likely_decimal: str | None = None  # Set if the separator differs from the training file's.
    day_first: bool | None = None
    value_labels: Mapping[str, str] = field(default_factory=dict)
    recode: Mapping[str, str] = field(default_factory=dict)


class _Distinct(NamedTuple):
    cells: pl.Series  # As the file has them.
    cleaned: pl.Series
    words: pl.Series  # The cleaned cells after the file's value labels and `recode`.
    counts: pl.Series


class RawColumn:
    """A column's unparsed cells. It caches the costly steps that inference and parsing share."""

    def __init__(self, cells: pl.Series, about: Description, settings: FileSettings) -> None:
        self.cells = plain_times(cells, about.time_zone)
        self._about, self._settings = about, settings
        self._quick_numbers: dict[str, pl.Series | None] = {}

    @cached_property
    def text(self) -> pl.Series:
        return as_text(self.cells)

    @cached_property
    def distinct(self) -> _Distinct:
        """Return the distinct cells that are not missing values."""
        cells, counts = self.text.drop_nulls().alias("cell").value_counts(name="count")
        cleaned = clean(cells) if cells.str.contains(r"[^A-Za-z0-9_.,+-]").any() else cells
        words = self._translated(cleaned)
        columns, present = (cells, cleaned, words, counts), ~self._is_missing(words)
        return _Distinct(*(each if present.all() else each.filter(present) for each in columns))

    @cached_property
    def dates(self) -> tuple[pl.Series, pl.Series]:
        """Return the distinct cells as dates with the day first, and with the month first."""
        return read_dates(self.distinct.words, self._about.time_zone)

    def spread(self, values: pl.Series) -> pl.Series:
        """Return a value for each row, given one for each distinct cell."""
        cells, _, _, counts = self.distinct
        if values.equals(cells, check_dtypes=True) and counts.sum() == self.text.count():
            return self.text
        return spread_over(self.text, cells, values)

    def quick_numbers(self, decimal: str) -> pl.Series | None:
        """Return the rows' numbers if a cast reads them all, or None if they need parsing."""
        if decimal not in self._quick_numbers:
            self._quick_numbers[decimal] = None if self._settings.recode else self._cast(decimal)
        return self._quick_numbers[decimal]

    def _cast(self, decimal: str) -> pl.Series | None:
        dtype = self.cells.dtype
        cells = self.cells if dtype.is_float() or dtype.is_integer() else self.text
        if decimal == "," and not dtype.is_numeric():
            if cells.str.contains(AMBIGUOUS_POINT).any():
                return None
            cells = cells.str.replace(",", ".", literal=True)
        numbers, missing = plain_numbers(cells), self._about.missing
        if numbers.null_count() > cells.null_count():
            others = self.cells.filter(numbers.is_null()).drop_nulls().unique().cast(pl.String)
            if len(others) > _MAX_MISSING_MARKS or not are_all_missing(frozenset(others), missing):
                return None
        return without_missing(numbers, (*missing, *self._missing_codes()))

    def _is_missing(self, words: pl.Series) -> pl.Series:
        """Return which words are missing values. A category of the training file never is."""
        about = self._about
        missing = is_missing(words, about.missing)
        if about.kind != "text" or not (about.levels or about.value_labels):
            return missing
        labels = (label for code, label in about.value_labels if code not in about.missing)
        return missing & ~words.is_in([*about.levels, *labels])

    def _missing_codes(self) -> list[str]:
        """Return the codes whose value labels in this file, as in SPSS, mean a missing value."""
        if not (labels := self._settings.value_labels):
            return []
        about = self._about
        by_label = pl.Series(list(labels)).filter(self._is_missing(pl.Series(labels.values())))
        as_in_training = set(labels.items()) & set(about.value_labels)
        return [
            *codes_labelled_missing(labels, measured=about.kind != "text" and not about.levels),
            *by_label,
            *(code for code, _ in as_in_training if code in about.missing),
        ]

    def _translated(self, cleaned: pl.Series) -> pl.Series:
        """Apply the file's own value labels, and then the user's `recode`."""
        about, words = self._about, cleaned
        if labels := self._settings.value_labels:
            if about.kind == "text":
                # Two files may number their labels differently, so the label counts.
                is_level = as_spelled_in(words, about.levels).is_not_null()
                keeps_code = is_level & (not about.value_labels)
                words = words.zip_with(keeps_code, mapped(words, labels).fill_null(words))
            words = words.set(cleaned.is_in(self._missing_codes()), "")
        if recode := self._settings.recode:
            given = mapped(words, recode).fill_null(mapped(cleaned, recode))
            words = clean(given).fill_null(words)
        return words


def mapped(words: pl.Series, mapping: Mapping[str, str]) -> pl.Series:
    """Look each cell up in `mapping`, ignoring case and a final full stop. Others become null."""
    return as_spelled_in(words, list(mapping)).replace(dict(mapping))


@dataclass(frozen=True)
class _Parsed:
    """The value of each distinct cell."""

    values: pl.Series
    unreadable: Mapping[tuple[str, str], pl.Series]  # From a problem and its advice to its cells.
    censored: pl.Series | None = None
    codes: pl.Series | None = None


def read_column(cells: pl.Series, about: Description, settings: FileSettings) -> Column:
    """Parse cells by the training file's description of their column.

    A cell that cannot be parsed becomes a missing value, and is listed in the column's `issues`.
    """
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise DataError(
            f'"{about.name}" holds {cells.dtype} values, unlike the training file. '
            "Give it one number, date or text in each cell."
        )
    return parse(RawColumn(cells, about, settings), about, settings)


def parse(raw: RawColumn, about: Description, settings: FileSettings) -> Column:
    """Parse a `RawColumn` by its description, as `read_column` does for plain cells."""
    if raw.cells.dtype.is_numeric():
        settings = replace(settings, decimal=".")
    if about.kind == "number" and (numbers := _quick_numbers(raw, about, settings)) is not None:
        return Column("number", numbers, description=about)
    if about.kind == "date" and raw.cells.dtype == pl.Datetime and not settings.recode:
        return Column("date", raw.cells, description=about)
    parse_distinct = {"number": _numbers, "flag": _booleans, "date": _dates}.get(about.kind, _text)
    parsed = parse_distinct(raw, about, settings)
    values, issues = parsed.values, []
    for (what, advice), wrong in parsed.unreadable.items():
        if wrong.any():
            rows = raw.spread(wrong).fill_null(False).to_numpy()
            issues.append(CellIssue(about.name, "unreadable", rows, what, advice))
            values = values.clone().scatter(wrong.arg_true(), None)
    return Column(
        about.kind,
        raw.spread(values),
        censored=None if parsed.censored is None else raw.spread(parsed.censored),
        codes=None if parsed.codes is None else raw.spread(parsed.codes),
        description=about,
        issues=tuple(issues),
    )


def _text(raw: RawColumn, about: Description, settings: FileSettings) -> _Parsed:
    """Read categories. One with a value label may be given as its label or as its code."""
    words, labels = raw.distinct.words, dict(about.value_labels)
    values = words
    if levels := about.levels or list(dict.fromkeys(labels.values())):
        known = as_spelled_in(words, levels)
        values = (known.fill_null(mapped(words, labels)) if labels else known).fill_null(words)
    codes = values
    if labels:
        # Several codes may share a label, so a cell's own code is kept where it has that label.
        own = as_spelled_in(raw.distinct.cleaned, list(labels))
        own = own.fill_null(raw.distinct.cleaned) if settings.value_labels else own
        by_label = values.replace({label: code for code, label in labels.items()})
        codes = own.zip_with(own.replace(labels).eq_missing(values), by_label)
    unreadable = (
        {("is not two numbers", CORRECT_THE_CELL): ~words.str.contains(PAIR)} if about.pair else {}
    )
    if about.coded:
        return _Parsed(values, unreadable, codes=plain_numbers(codes))
    return _Parsed(values, unreadable, codes=codes if labels else None)


def _booleans(raw: RawColumn, about: Description, settings: FileSettings) -> _Parsed:
    states = {"1": True, "0": False, "yes": True, "no": False}
    words = keys(raw.distinct.words).replace(_BOOLEANS)
    values = words.replace_strict(states, default=None, return_dtype=pl.Boolean)
    return _Parsed(values, {("is neither true nor false", CORRECT_THE_CELL): values.is_null()})


def _dates(raw: RawColumn, about: Description, settings: FileSettings) -> _Parsed:
    from_numbers = from_day_numbers(plain_numbers(raw.distinct.words), about.day_numbers)
    by_day, by_month = (dates.fill_null(from_numbers) for dates in raw.dates)
    day_first = about.day_first if settings.day_first is None else settings.day_first
    values = {True: by_day, False: by_month, None: by_day.fill_null(by_month)}[day_first]
    # The other rows never decide the order, but they can show that it differs from training's.
    contradicted = settings.day_first is None and order_shown(by_day, by_month) == (not day_first)
    ambiguous = (by_day != by_month).fill_null(False) & (day_first is None or contradicted)
    advice = (
        "Write dates as 2024-01-31, or give --day-first or --no-day-first. "
        "In a suite, set day_first."
    )
    unreadable = {
        ("may be day or month first (see --day-first)", advice): ambiguous,
        ("is not a date in the expected order", advice): values.is_null(),
    }
    return _Parsed(values, unreadable)


def _quick_numbers(raw: RawColumn, about: Description, settings: FileSettings) -> pl.Series | None:
    """Return the numbers without parsing each distinct cell, unless one may be ambiguous."""
    numbers = raw.quick_numbers(settings.decimal or about.decimal or ".")
    if numbers is None or settings.decimal or not raw.text.str.contains(r"[.,]\d{3}$").any():
        return numbers
    # 1.234 may hold a thousands mark, but only if the file or a value suggests it.
    values, low = numbers.to_numpy(), (about.span or (0, 0))[0]
    is_odd = is_far(values, about.span).any() or (low > 0 and (values < low / 4).any())
    return None if is_odd or "," in (settings.likely_decimal, about.decimal) else numbers


def _numbers(raw: RawColumn, about: Description, settings: FileSettings) -> _Parsed:
    words = raw.distinct.words
    if about.decimal is None and words.str.contains(DATE).any():
        # An array, and a model of format 1, describe a date feature as its days since 1970.
        dates = _dates(raw, about, settings)
        return replace(dates, values=Column("date", dates.values).numbers())
    if about.value_labels or words.str.contains("(?i)^[tf]").any():
        codes = {label: code for code, label in about.value_labels} | _BOOLEANS
        words = mapped(words, codes).fill_null(words)
    # A name such as "weight (kg)" gives the unit too.
    units = [about.unit] if about.unit else re.split(r"[\s_,()\[\]]+", about.name)[1:]
    stripped, has_bound = strip_numbers(words, units)
    mark = settings.decimal or about.decimal or "."
    values, unreadable = parse_numbers(stripped, mark), {}
    if values.has_nulls():
        other_unit = values.is_null() & units_of(words).is_not_null()
        unit = (
            f"has another unit than {about.unit}" if about.unit else "has a unit, unlike training"
        )
        unreadable[unit, "Convert it."] = other_unit
        unreadable["is not a number", CORRECT_THE_CELL] = values.is_null() & ~other_unit
    if not settings.decimal and mark in (".", ","):
        values, ambiguous = _by_either_mark(stripped, values, mark, about, settings)
        advice = f'Save the file with the decimal mark "{mark}", or give --decimal.'
        unreadable["may have a decimal or a thousands mark (see --decimal)", advice] = ambiguous
    censored = has_bound & values.is_not_null()
    values = without_missing(values, about.missing)
    return _Parsed(values, unreadable, censored if censored.any() else None)


def _by_either_mark(
    stripped: pl.Series, usual: pl.Series, mark: str, about: Description, settings: FileSettings
) -> tuple[pl.Series, pl.Series]:
    """Decide whether cells of new data such as 1,234 have a decimal or a thousands mark.

    Returns their values, and which stay ambiguous. `usual` holds their values by the training
    file's decimal `mark`. The other mark is used only where the file's separator suggests it and
    the usual value is absurd. The other rows never decide a cell, but they can show that the mark
    has changed.
    """
    other = "," if mark == "." else "."
    changed = parse_numbers(stripped, other)
    far, far_changed = (pl.Series(is_far(each.to_numpy(), about.span)) for each in (usual, changed))
    low, high = about.span or (0, 0)
    too_small = ((usual < low / 4) & changed.is_between(low, high) & ~far).fill_null(False)
    differs = (usual != changed).fill_null(False)
    only_other, only_usual = (far & ~far_changed) | too_small, far_changed & ~far
    shown = marks_in(stripped)
    contradicted = shown.commas != shown.points and shown.decimal == other
    if settings.likely_decimal != other:
        return usual, differs & (only_other | contradicted)
    return changed.zip_with(only_other, usual), differs & ~only_other & (~only_usual | contradicted)
