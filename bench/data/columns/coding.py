"""Encode typed columns as numbers. A category becomes its position among the levels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bench.arrays import Floats, Ints
from bench.data.columns.column import Column, spread_over
from bench.data.columns.numbers import plain_numbers
from bench.data.spelling import as_spelled_in, clean, keys
from bench.data.table import Finding, Labels
from bench.errors import counted


def levels_of(*columns: Column) -> tuple[str, ...]:
    """Return the distinct values in the order that the first column's file gives, or sorted."""
    levels = _sorted_levels(*columns)
    if not columns[0].level_order:
        return levels
    declared = as_spelled_in(clean(pl.Series(columns[0].level_order)), levels).drop_nulls()
    return tuple(dict.fromkeys([*declared, *levels]))


def _sorted_levels(*columns: Column) -> tuple[str, ...]:
    """Return the distinct values, sorted by size if all are numbers, in their first spelling."""
    first, *others = (
        Column(c.kind, c.values.drop_nulls().unique()).text().alias("").sort() for c in columns
    )
    distinct = first
    if others:
        distinct = pl.concat([first, *others])
        is_first = pl.int_range(len(distinct), eager=True) < len(first)
        distinct = distinct.filter(is_first | keys(distinct).is_first_distinct()).sort()
    numbers = plain_numbers(distinct)
    return tuple(distinct if numbers.has_nulls() else distinct.gather(numbers.arg_sort()))


def positions(column: Column, levels: Sequence[str]) -> Floats:
    """Return each row's position in `levels`; NaN if its value is missing or is none of them."""
    if column.kind == "text":  # The quick way, for cells that are spelled as the levels are.
        exact = column.values.cast(pl.Enum(levels), strict=False).to_physical()
        if exact.null_count() == column.values.null_count():
            return exact.cast(pl.Float64).to_numpy()
    distinct = column.values.drop_nulls().unique()
    places = {level: float(at) for at, level in enumerate(levels)}
    spelled = as_spelled_in(Column(column.kind, distinct).text(), levels)
    found = pl.Series([places.get(level) for level in spelled.to_list()], dtype=pl.Float64)
    return spread_over(column.values, distinct, found).to_numpy()


def labels_of(*columns: Column) -> Labels:
    """Concatenate columns that have no missing values, and encode them with sorted labels."""
    names = _sorted_levels(*columns)
    codes = np.concatenate([positions(column, names) for column in columns])
    return Labels(codes.astype(np.int64), names)


def cell_findings(name: str, *parts: Column) -> list[Finding]:
    """Return notes on a column's cells that were bounds, such as <5, or had variant spellings."""
    findings = []
    if count := sum(int(part.censored.sum()) for part in parts if part.censored is not None):
        message = f'"{name}" has {counted(count, "censored value")}, each read as its bound.'
        findings.append(Finding("censored", name, message))
    if count := sum(part.respelled for part in parts):
        message = f'"{name}" has {counted(count, "cell")} read as a commoner spelling of its value.'
        findings.append(Finding("spelling", name, message))
    return findings


def by_first_row(codes: Ints) -> Ints:
    """Renumber group codes from 0, in the order in which the groups first appear."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse].astype(np.int64)


def side_by_side(columns: Sequence[Floats]) -> Floats:
    """Stack columns into a matrix in C order."""
    return pl.DataFrame(list(columns), orient="col").to_numpy(order="c", writable=True)
