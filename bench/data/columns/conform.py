"""New rows, read as the training rows were."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Floats, Ints
from bench.data.columns.coding import positions, side_by_side
from bench.data.columns.numbers import plain_numbers
from bench.data.columns.sheet import Sheet
from bench.data.columns.values import cell_findings
from bench.data.faults import DataError, quoted
from bench.data.files.formats import read_cells
from bench.data.spelling import name_key
from bench.data.table import Feature, Finding, Reading
from bench.errors import BenchError, counted, suggest


@dataclass(frozen=True, eq=False)
class NewRows:
    values: Floats  # As `Table.values`. A category that training did not see is NaN.
    row_ids: Ints
    findings: tuple[Finding, ...]


def read_new_rows(
    source: Any, features: Sequence[Feature], reading: Reading, allow_absent: bool = False
) -> NewRows:
    """`source` is a path, a frame, or an array with the features in order.

    An absent column is refused, or with `allow_absent` is missing in every row and reported.
    """
    if isinstance(source, str | PathLike):
        source = Path(source).expanduser()
        if not source.exists():
            raise BenchError(f"{source}: no such file.")
    try:
        if isinstance(source, np.ndarray | list | tuple):
            source, reading = _from_array(source, features, reading)
        return _conform(source, features, replace(reading, borrowed=True), allow_absent)
    except DataError as error:
        raise BenchError(f"{source}: {error}" if isinstance(source, Path) else str(error)) from None


def derive_needed(sheet: Sheet, wanted: Collection[str] | None) -> dict[str, list[str]]:
    """Derive the wanted columns, or all. Returns those that cannot be, with what each lacks."""
    steps = sheet.reading.derive
    if not steps:
        return {}
    from bench.data.columns.expressions import names_in

    needed = set(map(name_key, dict(steps) if wanted is None else wanted))
    plan = []
    for name, sql in reversed(steps):
        if name_key(name) in needed:
            used = names_in(sql, f"derive.{name}")
            needed.update(map(name_key, used))
            plan.append((name, sql, used))
    columns = {name_key(name) for name, _ in (*sheet.reading.sql_types, *steps)}
    lacking = {}
    for name, sql, used in reversed(plan):
        if absent := [n for n in used if name_key(n) in columns and sheet.match(n) is None]:
            if name_key(name) in map(name_key, used) and sheet.match(name) is not None:
                sheet.find(absent[0], f"derive.{name}")  # Else the old column passes for the new.
            lacking[name_key(name)] = absent
        else:
            sheet.derive(name, sql)
    return lacking


def _conform(
    source: Any, features: Sequence[Feature], reading: Reading, allow_absent: bool
) -> NewRows:
    names = [feature.name for feature in features]
    sheet = Sheet(read_cells(source, reading, wanted=names), reading)
    lacking = derive_needed(sheet, names)
    absent = [name for name in names if sheet.match(name) is None]
    if absent and (not allow_absent or len(absent) == len(names)):
        needed = list(
            dict.fromkeys(n for name in absent for n in lacking.get(name_key(name), [name]))
        )
        spare = sheet.names.keys() - set(map(sheet.match, names))
        nearest = suggest(needed[0], sorted(spare))
        raise DataError(
            f"the model needs {counted(len(needed), 'missing column')}: {quoted(needed, 20)}. "
            "Add each, with empty cells where the value is unknown."
            + (f" {nearest}" if nearest.endswith("?") else "")
        )
    findings, columns = list(sheet.cells.findings), []
    for feature in features:
        if (name := sheet.match(feature.name)) is None:
            message = f'There is no column "{feature.name}", so it is missing in every row.'
            findings.append(Finding("missing_column", feature.name, message, casts_doubt=True))
            columns.append(np.full(len(sheet.row_ids), np.nan))
            continue
        sheet.expect(name, feature.kind == "category")
        column = sheet[name]
        sheet.release(name)
        findings += cell_findings(feature.name, [column])
        if feature.kind != "category":
            columns.append(column.numbers().to_numpy())
            continue
        columns.append(positions(column, feature.levels))
        if unseen := int(np.isnan(columns[-1]).sum()) - column.values.null_count():
            message = (
                f'"{feature.name}" has a category unseen in training in {counted(unseen, "row")}, '
                f"where it counts as missing. The model knows {quoted(feature.levels)}."
            )
            findings.append(Finding("unseen_category", feature.name, message, casts_doubt=True))
    return NewRows(side_by_side(columns), sheet.row_ids, tuple(findings))


def _from_array(
    rows: Any, features: Sequence[Feature], reading: Reading
) -> tuple[pl.DataFrame, Reading]:
    """Cells are the features' values. A number stands for a position among words."""
    array = rows if isinstance(rows, np.ndarray) else np.array(rows, dtype=object)
    if array.ndim != 2 or array.shape[1] != len(features):
        raise DataError(
            f"needs rows of {counted(len(features), 'feature')}, not the shape {array.shape}. "
            f"Their order is {quoted(feature.name for feature in features)}."
        )
    columns = {}
    for feature, cells in zip(features, array.T, strict=True):
        if array.dtype.kind not in "fiub":
            column = pl.Series([None if c is None else str(c) for c in cells], dtype=pl.String)
        else:
            column = pl.Series(cells.astype(float), nan_to_null=True)
            if feature.levels and plain_numbers(pl.Series(feature.levels)).is_null().all():
                words = {float(at): level for at, level in enumerate(feature.levels)}
                column = column.replace_strict(words, default=column.cast(pl.String))
        columns[feature.name] = column
    derived = {name_key(name) for name, _ in reading.derive}
    missing = tuple(
        (feature.name, cell)
        for name, cell in reading.missing
        for feature in features
        if name_key(feature.name) not in derived
        and name_key(name or feature.name) == name_key(feature.name)
    )
    return pl.DataFrame(columns), Reading(missing=missing)
