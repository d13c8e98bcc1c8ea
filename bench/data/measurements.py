"""The outcome's columns of numbers: a measured target, the follow-up and the sampling weights."""

from collections.abc import Iterable, Sequence

import numpy as np

from bench.arrays import Floats, Mask
from bench.data.checks import stops
from bench.data.checks.codes import codes_in
from bench.data.checks.screening import screen
from bench.data.columns.column import Column
from bench.data.columns.new_data import refuse_issues
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError, quoted
from bench.data.fixes import Fix, also_where, sql_name
from bench.data.roles import complete
from bench.data.table import Finding
from bench.errors import counted

AS_CLASSES = Fix("classes_target", "For classes", {"outcome": None})


def read_measurement(
    sheets: Sequence[Sheet], name: str, key: str, keep: Iterable[str]
) -> list[Floats]:
    """Return a continuous target's or a follow-up's values, as one array for each file.

    Bounds such as <5 and missing-value codes such as 999 raise an error, unless the column is in
    `keep`. `key` is the suite's key that names the column.
    """
    if any(sheet.match(name) is None for sheet in sheets):
        raise DataError(f'the external file has no column "{name}". Add it.', "external")
    columns = _numbers(sheets, name, key)
    values = [column.numbers().to_numpy() for column in columns]
    if name in sheets[0].find_all(keep, "keep"):
        return values
    for sheet, column, own in zip(sheets, columns, values, strict=True):
        if column.censored is not None and (bounds := column.censored.to_numpy()).any():
            raise DataError(
                f'"{name}" gives only a bound, such as <5, in {place(sheets, sheet, bounds)}. '
                "Correct the cells if you know the values.",
                "keep",
                Fix("keep_bounds", "To read each as its bound", {"keep": [name]}),
            )
        # A follow-up of 0 is real, as in any column that is named like a time.
        codes = codes_in({(word := name if key == "target" else "time"): own}).get(word)
        stops.refuse_codes({name: codes} if codes else {}, {}, ())
    return values


def read_weights(sheets: Sequence[Sheet], name: str) -> Floats:
    """Return the sampling weights. Each row of an external file without the column has 1."""
    name, found = sheets[0].find(name, "weight"), []
    for sheet, column in zip(sheets, _numbers(sheets, name, "weight"), strict=False):
        found.append(weights := column.numbers().to_numpy())
        if (wrong := weights <= 0).any():
            where = also_where(sheets[0].reading.where, f"{sql_name(name)} > 0")
            raise DataError(
                f'"{name}" is 0 or negative in {place(sheets, sheet, wrong)}. A weight is the '
                "number of people that a row stands for.",
                "weight",
                Fix("without_zero_weights", "If those rows stand for no one", {"where": where}),
            )
    if len(found) < len(sheets):
        found.append(np.ones(len(sheets[-1].row_ids)))
        message = f'There is no column "{name}", so all rows weigh the same.'
        sheets[-1].findings.append(Finding("weight", None, message, casts_doubt=True))
    return np.concatenate(found)


def place(sheets: Sequence[Sheet], sheet: Sheet, rows: Mask) -> str:
    """Describe some rows for a message, as in "3 rows of the external file, first in row 7"."""
    file = "" if sheet is sheets[0] else " of the external file"
    return f"{counted(int(rows.sum()), 'row')}{file}, first in row {sheet.lines[rows][0]}"


def _numbers(sheets: Sequence[Sheet], name: str, key: str) -> list[Column]:
    column = sheets[0][name]
    if screen(name, column) == "date":
        raise DataError(
            f'"{name}" holds dates, and not amounts. Decide on which date the time starts. In '
            f"`derive`, count from it with date_diff('day', start, {sql_name(name)}), and name "
            f"that column in `{key}`.",
            key,
        )
    if column.error:
        raise column.error
    if column.kind == "text":
        words = quoted(column.values.drop_nulls().unique().sort(), 3)
        message = f'"{name}" holds text ({words}), and not numbers.'
        if key == "target":
            raise DataError(message, key, AS_CLASSES)
        raise DataError(f"{message} Name another column.", key)
    for sheet in sheets[1:]:
        if found := sheet.match(name):
            refuse_issues(sheet, [issue for issue in sheet[found].issues if issue.unusable])
    return complete(sheets, name, key)
