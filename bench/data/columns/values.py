"""A feature's values, from its column in each file."""

from collections.abc import Sequence

import numpy as np

from bench.arrays import Floats
from bench.data.columns.coding import levels_of, positions
from bench.data.columns.column import Column
from bench.data.columns.sheet import Sheet
from bench.data.faults import DataError
from bench.data.table import Feature, Finding
from bench.errors import counted, suggest

MOST_KEPT_LEVELS = 1000


def external_column(sheet: Sheet, name: str, is_category: bool) -> Column:
    if (found := sheet.match(name)) is None:
        raise DataError(
            f'no column "{name}". Add it to this file or to `drop`. {suggest(name, sheet.names)}',
            "external",
        )
    sheet.expect(found, is_category)
    column = sheet[found]
    sheet.release(found)
    return column


def encode(name: str, parts: Sequence[Column], is_category: bool) -> tuple[Feature, Floats]:
    if is_category:
        levels = levels_of(*parts)
        if len(levels) > MOST_KEPT_LEVELS:
            raise DataError(
                f'"{name}" has {len(levels):,} categories, over the limit of {MOST_KEPT_LEVELS:,}. '
                "Merge them with `derive`, or drop the column.",
                "drop",
            )
        values = np.concatenate([positions(part, levels) for part in parts])
        return Feature(name, "category", levels), values
    values = parts[0].numbers().to_numpy()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    binary = low < high and not ((values > low) & (values < high)).any()
    for part in parts[1:]:
        try:
            values = np.concatenate([values, part.numbers().to_numpy()])
        except DataError as error:
            raise DataError(str(error), "external") from None
    return Feature(name, "binary" if binary else "number"), values


def cell_findings(name: str, parts: Sequence[Column]) -> list[Finding]:
    """What reading did to a column's cells."""
    findings = []
    if count := sum(int(part.censored.sum()) for part in parts if part.censored is not None):
        message = f'"{name}" has {counted(count, "censored value")}, each read as its bound.'
        findings.append(Finding("censored", name, message))
    if count := sum(part.respelled for part in parts):
        message = f'"{name}" has {counted(count, "cell")} read as a commoner spelling of its value.'
        findings.append(Finding("spelling", name, message))
    return findings
