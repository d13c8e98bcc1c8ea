"""A column of another file, read cell by cell as its description says."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from bench.arrays import Floats, Mask
from bench.data.columns.column import (
    PAIR,
    Column,
    Doubt,
    as_codes,
    as_words,
    in_plain_types,
    is_missing,
    spread_over,
    without_missing,
)
from bench.data.columns.dates import DATE, from_serial, order_shown, read_dates
from bench.data.columns.labelled import labels_missing
from bench.data.columns.numbers import marks_in, plain_numbers, read_each_number, units_of
from bench.data.faults import DataError, quoted
from bench.data.spelling import as_spelled_in, clean, keys, number_text
from bench.data.table import Description

_FAR_IN_SPANS = 5
_MOST_RECODED_SHOWN = 12
_FLAGS = {"true": "1", "false": "0"}
_CORRECT = "Correct the cell, or empty it."


@dataclass(frozen=True)
class Hints:
    """What the file being read, or its user, says about a column."""

    decimal: str | None
    likely_decimal: str | None  # What a separator unlike the training file's suggests.
    day_first: bool | None
    derived: bool
    format_1: bool  # Such a model keeps its predictions, so the file's rows still settle a cell.
    value_labels: Mapping[str, str] = field(default_factory=dict)
    recode: Mapping[str, str] = field(default_factory=dict)
    allowed: Collection[str] = ()  # Values that the suite's SQL names, and so are expected.


@dataclass(frozen=True)
class _Parsed:
    values: pl.Series
    faults: Mapping[tuple[str, str], pl.Series]  # What is wrong and its cure, to the cells.
    censored: pl.Series | None = None
    codes: pl.Series | None = None


def read_described(cells: pl.Series, about: Description, hints: Hints) -> Column:
    """Type the cells as the training file's were, and note those that do not fit."""
    cells = in_plain_types(cells)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise DataError(f'"{about.name}" holds {cells.dtype} values, unlike the training file.')
    plain = not (hints.recode or hints.value_labels)
    if plain and about.kind == "number" and (numbers := _if_plain(cells, about, hints)) is not None:
        column = Column("number", without_missing(numbers, about.missing))
    elif plain and about.kind == "date" and cells.dtype == pl.Datetime:
        column = Column("date", cells)
    else:
        column = _read_words(as_words(cells), about, hints, typed=cells.dtype.is_numeric())
    doubts = (*column.doubts, *_unseen(column, about, hints), *_far(column, about))
    return replace(column, description=about, doubts=doubts)


def is_far(values: Floats, span: tuple[float, float] | None) -> Mask:
    """Return which values are so far outside a range that they have another unit, or are wrong."""
    if span is None or span[0] == span[1]:
        return np.zeros(len(values), bool)
    low, high = span
    margin = max(_FAR_IN_SPANS * (high - low), abs(low) / 2, abs(high) / 2)
    far = (values < low - margin) | (values > high + margin)
    if low > max(high / 10, 1):  # It keeps well clear of zero, as a height does.
        far |= values < low / 4
    return far


def _if_plain(cells: pl.Series, about: Description, hints: Hints) -> pl.Series | None:
    """Return the numbers quickly, if they can be read in one way only."""
    if not (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return None
    numbers = plain_numbers(cells)
    if cells.dtype == pl.String and cells.str.contains(r"\.\d{3}$").any():
        # 1.234 may hold a thousands mark, but only if the file or a value suggests it.
        values, low = numbers.to_numpy(), (about.span or (0, 0))[0]
        is_odd = is_far(values, about.span).any() or (low > 0 and (values < low / 4).any())
        if is_odd or "," in (hints.decimal, hints.likely_decimal, about.decimal):
            return None
    gaps = cells.fill_nan(None) if cells.dtype.is_float() else cells
    return numbers if numbers.null_count() == gaps.null_count() else None


def _read_words(cells: pl.Series, about: Description, hints: Hints, typed: bool) -> Column:
    raw = cells.drop_nulls().unique()
    words = _translate(clean(raw), about, hints)
    present = ~is_missing(words, about.missing)
    raw, words = raw.filter(present), words.filter(present)
    spread = partial(spread_over, cells, raw)
    if typed:
        hints = replace(hints, decimal=".")
    read = {"number": _numbers, "flag": _flags, "date": _dates}.get(about.kind, _text)
    parsed = read(words, about, hints)
    values, doubts = parsed.values, []
    for (what, cure), wrong in parsed.faults.items():
        if wrong.any():
            rows = spread(wrong).fill_null(False).to_numpy()
            doubts.append(Doubt(about.name, "unreadable", rows, what, cure))
            values = values.clone().scatter(wrong.arg_true(), None)
    censored = None if parsed.censored is None else spread(parsed.censored)
    codes = None if parsed.codes is None else spread(parsed.codes)
    return Column(about.kind, spread(values), None, censored, codes=codes, doubts=tuple(doubts))


def mapped(words: pl.Series, mapping: Mapping[str, str]) -> pl.Series:
    """Return what each clean word is mapped to, or null."""
    return as_spelled_in(words, list(mapping)).replace(dict(mapping))


def _translate(words: pl.Series, about: Description, hints: Hints) -> pl.Series:
    """Apply the file's own value labels, and then the user's mapping."""
    meant = words
    if own := hints.value_labels:
        labels = mapped(words, own)
        gaps = labels_missing(own, measured=about.kind != "text" and not about.levels)
        gone = words.is_in(gaps) | is_missing(labels, about.missing).fill_null(False)
        if about.kind == "text":
            # The label counts, as two files may number their labels differently.
            by_code = as_spelled_in(words, about.levels).is_not_null() & (not about.value_labels)
            meant = words.zip_with(by_code, labels.fill_null(words))
        meant = meant.set(gone, "")
    if hints.recode:
        given = mapped(meant, hints.recode).fill_null(mapped(words, hints.recode))
        meant = clean(given).fill_null(meant)
    return meant


def _text(words: pl.Series, about: Description, hints: Hints) -> _Parsed:
    labels = dict(about.value_labels)
    values = as_spelled_in(words, about.levels or list(dict.fromkeys(labels.values())))
    codes = None
    if labels:
        codes = as_spelled_in(words, list(labels)).set(values.is_not_null(), None)
        values = values.fill_null(codes.replace(labels))
    values = values.fill_null(words)
    if codes is not None:
        codes = codes.fill_null(values.replace({label: code for code, label in labels.items()}))
        codes = (
            plain_numbers(codes) if as_codes(pl.Series(list(labels))).dtype.is_float() else codes
        )
    elif about.coded:
        codes = plain_numbers(values)
    faults = {("is not two numbers", _CORRECT): ~words.str.contains(PAIR)} if about.pair else {}
    return _Parsed(values, faults, codes=codes)


def _flags(words: pl.Series, about: Description, hints: Hints) -> _Parsed:
    states = {"1": True, "0": False, "yes": True, "no": False}
    values = (
        keys(words).replace(_FLAGS).replace_strict(states, default=None, return_dtype=pl.Boolean)
    )
    return _Parsed(values, {("is neither true nor false", _CORRECT): values.is_null()})


def _dates(words: pl.Series, about: Description, hints: Hints) -> _Parsed:
    serial = from_serial(plain_numbers(words))
    by_day, by_month = (dates.fill_null(serial) for dates in read_dates(words))
    day_first = about.day_first if hints.day_first is None else hints.day_first
    shown = order_shown(by_day, by_month)
    day_first = shown if day_first is None and hints.format_1 else day_first
    values = {True: by_day, False: by_month, None: by_day.fill_null(by_month)}[day_first]
    # The other rows never settle the order, but they can show that training's is not the file's.
    contradicted = hints.day_first is None and shown == (not day_first)
    unclear = (by_day != by_month).fill_null(False) & (day_first is None or contradicted)
    cure = (
        "Write dates as 2024-01-31, set `day_first`, or give bench predict --day-first "
        "or --no-day-first."
    )
    faults = {
        ("may be day or month first (see --day-first)", cure): unclear,
        ("is not a date in the expected order", cure): values.is_null(),
    }
    return _Parsed(values, faults)


def _numbers(words: pl.Series, about: Description, hints: Hints) -> _Parsed:
    if about.decimal is None and words.str.contains(DATE).any():
        # In an array, or for a model of format 1, a number may be given as a date.
        dates = _dates(words, about, hints)
        return replace(dates, values=Column("date", dates.values).numbers())
    codes = {label: code for code, label in about.value_labels} | _FLAGS
    words = mapped(words, codes).fill_null(words)
    # A name such as "weight (kg)" gives the unit too.
    units = [about.unit] if about.unit else re.split(r"[\s_,()\[\]]+", about.name)[1:]
    mark = hints.decimal or about.decimal or "."
    numbers = read_each_number(words, units, mark)
    values, unclear = numbers.values, numbers.unclear & False
    if numbers.unclear.any() and not hints.decimal:
        values, unclear = _by_either_mark(words, units, mark, about, hints)
    other_unit = values.is_null() & units_of(words).is_not_null()
    unit = f"has another unit than {about.unit}" if about.unit else "has a unit, unlike training"
    name_mark = f'Save the file with the decimal mark "{mark}", or give bench predict --decimal.'
    faults = {
        (unit, "Convert it."): other_unit,
        ("is not a number", _CORRECT): values.is_null() & ~other_unit,
        ("may have a decimal or a thousands mark (see --decimal)", name_mark): unclear,
    }
    return _Parsed(without_missing(values, about.missing), faults, numbers.censored)


def _by_either_mark(
    words: pl.Series, units: Collection[str], mark: str, about: Description, hints: Hints
) -> tuple[pl.Series, pl.Series]:
    """Read cells such as 1,234 in a file that may not have the training file's decimal mark.

    The other mark is taken only where the separator suggests it and the training mark gives an
    absurd value. The other rows never settle a cell, but they can show that the mark has changed.
    """
    other = "," if mark == "." else "."
    usual, changed = (read_each_number(words, units, each).values for each in (mark, other))
    far, far_changed = (pl.Series(is_far(each.to_numpy(), about.span)) for each in (usual, changed))
    low, high = about.span or (0, 0)
    dwarfed = ((usual < low / 4) & changed.is_between(low, high) & ~far).fill_null(False)
    differs = (usual != changed).fill_null(False)
    only_other, only_usual = (far & ~far_changed) | dwarfed, far_changed & ~far
    shown = marks_in(words)
    contradicted = shown.commas != shown.points and shown.decimal == other
    if hints.likely_decimal != other and not (hints.format_1 and contradicted):
        return usual, differs & (only_other | contradicted)
    return changed.zip_with(only_other, usual), differs & ~only_other & (~only_usual | contradicted)


def _unseen(column: Column, about: Description, hints: Hints) -> list[Doubt]:
    if not about.levels or about.kind == "flag":
        return []
    text = column.text()
    distinct = text.drop_nulls().unique().sort()
    known = as_spelled_in(distinct, about.levels)
    new = distinct.filter(known.is_null() & as_spelled_in(distinct, list(hints.allowed)).is_null())
    if new.is_empty():
        return []
    rows = text.is_in(new.to_list()).fill_null(False).to_numpy()
    count, present = int(rows.sum()), len(text) - text.null_count()
    absent = [level for level in about.levels if level not in known]
    many, recoded = count > max(1, present / 2) or count > max(4, present / 10), None
    if (
        not hints.derived
        and (recoded := _shifted(distinct, about.levels)) is None
        and absent
        and many
    ):
        recoded = {value: _likeliest(value, absent) for value in new[:_MOST_RECODED_SHOWN]}
    cure = f"The training file has {quoted(about.levels)}."
    what = "has a category unseen in training"
    return [Doubt(about.name, "unseen_category", rows, what, cure, recoded)]


def _shifted(values: pl.Series, levels: Collection[str]) -> dict[str, str] | None:
    """Return the mapping for codes that are all one off, as 0/1 is from 1/2."""
    numbers = plain_numbers(values)
    for step in (1, -1):
        if len(values) > 1 and set(shifted := number_text(numbers + step)) == set(levels):
            return dict(zip(values, shifted, strict=True))
    return None


def _likeliest(value: str, levels: Collection[str]) -> str:
    word = value.lower()
    alike = [x for x in levels if x.lower().startswith(word) or word.startswith(x.lower())]
    return alike[0] if len(alike) == 1 and not word[0].isdigit() else "..."


def _far(column: Column, about: Description) -> list[Doubt]:
    if column.kind != "number" or about.levels or about.span is None:
        return []
    rows = is_far(column.values.to_numpy(), about.span)
    what = "is far outside the training range"
    return [Doubt(about.name, "far_outside", rows, what, "Check its unit.")] if rows.any() else []
