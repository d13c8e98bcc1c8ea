"""A feature's values, from its column in the training file."""

from collections.abc import Sequence

import numpy as np

from bench.arrays import Floats
from bench.data.columns.coding import levels_of, positions
from bench.data.columns.column import Column
from bench.data.faults import DataError
from bench.data.table import Feature, Finding
from bench.errors import counted

MOST_KEPT_LEVELS = 1000


def encode(name: str, column: Column, is_category: bool) -> tuple[Feature, Floats]:
    if is_category:
        levels = levels_of(column)
        if len(levels) > MOST_KEPT_LEVELS:
            raise DataError(
                f'"{name}" has {len(levels):,} categories, over the limit of {MOST_KEPT_LEVELS:,}. '
                "Merge them with `derive`, or drop the column.",
                "drop",
            )
        return Feature(name, "category", levels), positions(column, levels)
    values = column.numbers().to_numpy()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    binary = low < high and not ((values > low) & (values < high)).any()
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
