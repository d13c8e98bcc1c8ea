"""Read the group, site, time and fold columns. An external file need not have them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bench.arrays import Ints
from bench.data.checks.screening import screen
from bench.data.columns.coding import by_first_row, labels_of
from bench.data.columns.column import Column
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError
from bench.data.fixes import Fix, also_where, sql_name
from bench.data.table import Labels
from bench.errors import counted


def read_folds(sheets: Sequence[Sheet], name: str) -> Labels:
    """Return each training row's fold. The rows of an external file are in none."""
    folds = labels_of(*complete(sheets[:1], name, "fold_column"))
    if len(folds.names) < 2:
        raise DataError(
            f'"{name}" has one value, and two folds are needed. Name another column.', "fold_column"
        )
    names = folds.names
    if screen(name, sheets[0][name]) in ("identifier", "patient"):  # Names are stored.
        names = tuple(str(fold) for fold in range(len(names)))
    return Labels(_padded(folds.codes, sheets), names)


def read_sites(sheets: Sequence[Sheet], name: str) -> Labels:
    """Return each row's site. An external file without the column is one more site."""
    sites = labels_of(*complete(sheets, name, "site"))
    codes = _padded(sites.codes, sheets, len(sites.names))
    return sites if len(codes) == len(sites.codes) else Labels(codes, (*sites.names, "external"))


def read_groups(sheets: Sequence[Sheet], name: str) -> Ints:
    """Return each row's group, numbered in the order of the first rows."""
    return alone_if_unknown(labels_of(*complete(sheets, name, "group")).codes, sheets)


def alone_if_unknown(codes: Ints, sheets: Sequence[Sheet]) -> Ints:
    """Number the rows' groups from 0. A row whose group is unknown gets one of its own."""
    codes = _padded(codes, sheets)
    return by_first_row(np.where(codes < 0, -1 - np.arange(len(codes)), codes))


def read_times(sheets: Sequence[Sheet], name: str) -> Ints:
    """Return the rank of each row's time. An external file without the column comes last."""
    columns = complete(sheets, name, "time")
    if any(column.kind == "text" and not column.error for column in columns):
        raise DataError(
            f'"{name}" holds neither dates nor numbers. Write dates as 2024-01-31, '
            "or make them with `derive` and strptime.",
            "time",
        )
    moments = pl.concat(column.numbers().alias("") for column in columns)
    ranks = moments.rank("dense").cast(pl.Int64).to_numpy() - 1
    return _padded(ranks, sheets, ranks.max() + 1)


def _padded(codes: Ints, sheets: Sequence[Sheet], fill: int = -1) -> Ints:
    """Extend per-row values with `fill`, for the rows of an external file that lacks the column."""
    rows = sum(len(sheet.row_ids) for sheet in sheets)
    return np.pad(codes, (0, rows - len(codes)), constant_values=fill)


def complete(sheets: Sequence[Sheet], name: str, key: str) -> list[Column]:
    """Return the named column from each file that has it, or raise an error for an empty cell."""
    columns = []
    for sheet in sheets:
        if (found := sheet.match(name)) is None:
            continue
        column = sheet[found]
        if empty := column.values.null_count():
            first = sheet.lines[column.values.is_null().arg_true()[0]]
            file = " of the external file" if sheet is not sheets[0] else ""
            where = also_where(sheets[0].reading.where, f"{sql_name(name)} IS NOT NULL")
            raise DataError(
                f'"{name}" is empty in {counted(empty, "row")}{file}, first in row {first}. '
                "Fill in the cells if you can.",
                key,
                Fix("without_empty_rows", "To leave those rows out", {"where": where}),
            )
        columns.append(column)
    return columns
