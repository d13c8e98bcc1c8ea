"""Find the values of new data that the training file did not have: new categories and extremes."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from bench.data.columns.column import CellIssue, Column
from bench.data.columns.numbers import is_far, plain_numbers
from bench.data.errors import quoted
from bench.data.spelling import as_spelled_in, number_text
from bench.data.table import Description

UNKNOWN_MEANING = "..."  # In a suggested mapping, the user must fill this in.
_MAX_RECODED_SHOWN = 12


def with_mismatches(
    column: Column, about: Description, derived: bool, allowed: Collection[str] = ()
) -> Column:
    """Return a column of new data, flagging unseen categories and values far out of range.

    `about` describes the column in the training file. The `allowed` categories are not flagged,
    although that file lacked them.
    """
    if about.levels and about.kind != "flag":
        found = _unseen_categories(column, about, derived, allowed)
    elif column.kind == "number" and (rows := is_far(column.values.to_numpy(), about.span)).any():
        what = "is far outside the training range"
        found = CellIssue(about.name, "far_outside", rows, what, "Check its unit.")
    else:
        found = None
    return column if found is None else replace(column, issues=(*column.issues, found))


def _unseen_categories(
    column: Column, about: Description, derived: bool, allowed: Collection[str]
) -> CellIssue | None:
    text = column.text()
    distinct = text.drop_nulls().unique().sort()
    known = as_spelled_in(distinct, about.levels)
    new = distinct.filter(known.is_null() & as_spelled_in(distinct, list(allowed)).is_null())
    if new.is_empty():
        return None
    rows = text.is_in(new.to_list()).fill_null(False).to_numpy()
    recoded = None
    if not derived:  # `recode` applies only to the file's own columns.
        count, present = int(rows.sum()), text.count()
        are_many = count > max(1, present / 2) or count > max(4, present / 10)
        absent = [level for level in about.levels if level not in known]
        recoded = _shifted_codes(distinct, about.levels)
        if recoded is None and absent and are_many:
            recoded = {value: _likely_level(value, absent) for value in new[:_MAX_RECODED_SHOWN]}
    advice = f"The training file has {quoted(about.levels)}."
    what = "has a category unseen in training"
    return CellIssue(about.name, "unseen_category", rows, what, advice, recoded)


def _shifted_codes(values: pl.Series, levels: Collection[str]) -> dict[str, str] | None:
    """Return the mapping to the levels if every code is off by one, as 0/1 is from 1/2."""
    numbers = plain_numbers(values)
    for step in (1, -1):
        if len(values) > 1 and set(shifted := number_text(numbers + step)) == set(levels):
            return dict(zip(values, shifted, strict=True))
    return None


def _likely_level(value: str, levels: Collection[str]) -> str:
    """Return the one category that a new value abbreviates or spells out, or else "..."."""
    word = value.lower()
    alike = [x for x in levels if x.lower().startswith(word) or word.startswith(x.lower())]
    return alike[0] if len(alike) == 1 and not word[0].isdigit() else UNKNOWN_MEANING
