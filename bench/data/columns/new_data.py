"""Read new patients, or an external file, into the features that the training file gave."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Floats, Ints, Mask
from bench.data.columns.coding import side_by_side
from bench.data.columns.column import CellIssue, as_text
from bench.data.columns.expressions import names_in, partitions_in
from bench.data.columns.mismatches import UNKNOWN_MEANING
from bench.data.columns.numbers import plain_numbers
from bench.data.columns.parser import CORRECT_THE_CELL
from bench.data.columns.reader import Recode
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError, quoted
from bench.data.files.formats import read_cells
from bench.data.fixes import Fix
from bench.data.spelling import name_key
from bench.data.table import Feature, Finding, Reading
from bench.errors import BenchError, counted, suggest


@dataclass(frozen=True, eq=False)
class NewRows:
    """The feature values of new patients, with the warnings and problems found in reading them."""

    values: Floats  # As `Table.values`. An unseen category or an unreadable cell is NaN.
    row_ids: Ints
    findings: tuple[Finding, ...]
    issues: tuple[CellIssue, ...]  # Why rows cannot be scored.
    outside_cohort: pl.Series | None  # Null in a row where `where` cannot tell.

    @property
    def has_issue(self) -> Mask:
        """Return the rows that have an issue, and so get no prediction by default."""
        none = np.zeros(len(self.row_ids), bool)
        return np.asarray(np.any([none, *(issue.rows for issue in self.issues)], axis=0))


def read_new_rows(
    source: Any,
    features: Sequence[Feature],
    reading: Reading,
    allow_absent: bool = False,
    recode: Recode | None = None,
    optional: Collection[str] = (),
) -> NewRows:
    """Read new rows from a path, a frame, or an array with the features in order.

    An absent column is refused, or with `allow_absent` is missing in every row and reported. An
    `optional` one is missing without a report.
    """
    if isinstance(source, str | PathLike):
        source = Path(source).expanduser()
        if not source.exists():
            raise BenchError(f"{source}: no such file.")
    try:
        if isinstance(source, np.ndarray | list | tuple):
            source, reading = _from_array(source, features, reading)
        return _read_features(source, features, reading, allow_absent, recode or {}, optional)
    except DataError as error:
        raise BenchError(f"{source}: {error}" if isinstance(source, Path) else str(error)) from None


def wanted_columns(features: Sequence[Feature], reading: Reading) -> list[str]:
    """Return the file columns that a model needs, by which a workbook's right sheet is found."""
    names = {feature.name for feature in features}
    own = (each for each in reading.columns if each.stage == "file")
    return [each.name for each in own if each.in_sql or each.name in names]


def derive_needed(sheet: Sheet, wanted: Collection[str] | None) -> dict[str, list[str]]:
    """Compute the training suite's `derive` columns in a new file: those `wanted`, or all if None.

    Return the columns that could not be derived, each with the source columns that are absent.
    """
    steps = sheet.reading.derive
    needed = set(map(name_key, dict(steps) if wanted is None else wanted))
    plan = []
    for name, sql in reversed(steps):
        if name_key(name) in needed and sheet.match(name) not in sheet.sources:
            used = names_in(sql, f"derive.{name}")
            needed.update(map(name_key, used))
            plan.append((name, sql, used))
    columns = set(map(name_key, [*dict(steps), *(each.name for each in sheet.reading.columns)]))
    lacking = {}
    for name, sql, used in reversed(plan):
        if absent := [n for n in used if name_key(n) in columns and sheet.match(n) is None]:
            if name_key(name) in map(name_key, used) and sheet.match(name) is not None:
                sheet.find(absent[0], f"derive.{name}")  # Or the raw column would be used.
            lacking[name_key(name)] = absent
        else:
            sheet.derive(name, sql)
    return lacking


def derive_features(
    sheet: Sheet, names: Sequence[str], allow_absent: bool, optional: Collection[str], advice: str
) -> None:
    """Derive a model's features in a new file, or raise an error that lists the absent columns."""
    lacking = derive_needed(sheet, names)
    absent = [name for name in names if sheet.match(name) is None and name not in optional]
    if absent and (not allow_absent or len(absent) + len(optional) == len(names)):
        needed = list(
            dict.fromkeys(n for name in absent for n in lacking.get(name_key(name), [name]))
        )
        spare = sheet.names.keys() - set(map(sheet.match, names))
        nearest = suggest(needed[0], sorted(spare))
        raise DataError(
            f"the model needs {counted(len(needed), 'missing column')}: {quoted(needed, 20)}. "
            + advice
            + (f" {nearest}" if nearest.endswith("?") else "")
        )


def _read_features(
    source: Any,
    features: Sequence[Feature],
    reading: Reading,
    allow_absent: bool,
    recode: Recode,
    optional: Collection[str],
) -> NewRows:
    names = [feature.name for feature in features]
    cells = read_cells(source, reading, wanted=wanted_columns(features, reading))
    sheet = Sheet(cells, reading)
    sheet.recode(recode)
    advice = "Add each, with empty cells where the value is unknown."
    derive_features(sheet, names, allow_absent, optional, advice)
    columns = []
    issues: dict[object, CellIssue] = {}  # Several features may be derived from one column.
    filled = sheet.filled_rows([name for name in map(sheet.match, names) if name])
    outside = _outside_cohort(sheet)
    sheet.keep_rows(None)
    for feature in features:
        if (name := sheet.match(feature.name)) is None:
            message = f'There is no column "{feature.name}", so it is missing in every row.'
            if feature.name not in optional:
                sheet.findings.append(Finding("missing_column", feature.name, message, True))
            columns.append(np.full(len(sheet.row_ids), np.nan))
            continue
        column, values = sheet.take_feature(name, feature)
        issues |= {(each.column, each.what, each.rows.tobytes()): each for each in column.issues}
        columns.append(values)
    empty = [] if filled.all() else [CellIssue("", "empty_row", ~filled, "the row has no values")]
    found = (*issues.values(), *empty)
    return NewRows(side_by_side(columns), sheet.row_ids, tuple(sheet.findings), found, outside)


def _outside_cohort(sheet: Sheet) -> pl.Series | None:
    """Return which rows the training suite's `where` would leave out, or None without one."""
    if (where := sheet.reading.where) is None:
        return None
    unknown = pl.repeat(None, len(sheet.row_ids), dtype=pl.Boolean, eager=True)
    names = names_in(where, "where")
    if partitions_in(where, "where") or "row_id" in map(name_key, names):
        return unknown  # Such a condition picks rows of the training file, not a kind of patient.
    try:
        derive_needed(sheet, names)
        outside = ~sheet.condition(where, "where")
    except DataError as error:
        message = f"Could not check which rows are in the cohort, {where}: {error}"
        sheet.findings.append(Finding("cohort", None, message))
        return unknown
    for issue in sheet.issues_behind(where, "where"):
        if issue.unusable:
            outside = outside.set(pl.Series(issue.rows), None)
    if count := int(outside.sum()):
        message = f"The model's cohort, {where}, leaves out {counted(count, 'row')} of these."
        sheet.findings.append(Finding("outside_cohort", None, message, casts_doubt=True))
    return outside


def _from_array(
    rows: Any, features: Sequence[Feature], reading: Reading
) -> tuple[pl.DataFrame, Reading]:
    """Convert an array of features to a data frame, and return it with the settings to read it.

    Where a feature's categories are words, a number is a position among them.
    """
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
            column = pl.Series(cells if array.dtype.kind == "f" else cells.astype(float))
            if feature.levels and plain_numbers(pl.Series(feature.levels)).is_null().all():
                words = {float(at): level for at, level in enumerate(feature.levels)}
                column = (
                    column.cast(pl.Float64)
                    .fill_nan(None)
                    .replace_strict(words, default=as_text(column))
                )
        columns[feature.name] = column
    # A column's last description is that of the feature.
    last = {each.name: replace(each, stage="file", in_sql=False) for each in reading.columns}
    for name, each in last.items():
        if each.kind == "date":  # An array may hold them as days since 1970.
            last[name] = replace(each, kind="number", decimal=None, span=None)
    return pl.DataFrame(columns), Reading(separator=reading.separator, columns=tuple(last.values()))


def external_features(sheet: Sheet, features: Sequence[Feature]) -> list[Floats]:
    """Return the feature values of an external validation file, encoded as in training.

    A few unseen categories or extreme values become missing values. Many of them, or an unreadable
    cell, raise an error. No row is dropped, as losing the hard patients would flatter the model.
    """
    columns = []
    for feature in features:
        if (name := sheet.match(feature.name)) is None:
            advice = f"Add it to this file or to `drop`. {suggest(feature.name, sheet.names)}"
            raise DataError(f'no column "{feature.name}". {advice}')
        column, values = sheet.take_feature(name, feature)
        present = len(values) - column.values.null_count()
        for issue in column.issues:
            if not (count := int(issue.rows.sum())):
                continue
            if issue.unusable or count > max(1, present / 2):
                refuse_issues(sheet, [issue])
            values = np.where(issue.rows, np.nan, values)
            message = (
                f'"{issue.column}" {issue.what} in {counted(count, "row")}, '
                f'where "{feature.name}" counts as missing.'
            )
            sheet.findings.append(Finding(issue.kind, feature.name, message, casts_doubt=True))
        columns.append(values)
    return columns


def refuse_issues(sheet: Sheet, issues: Iterable[CellIssue], among: Mask | None = None) -> None:
    """Raise an error for the first problem with an external file's cells, such as a new category.

    If `among` is given, only problems in those rows count.
    """
    for issue in issues:
        rows = issue.rows if among is None or issue.recoded else issue.rows & among
        if not rows.any():
            continue
        place = f"{counted(int(rows.sum()), 'row')}, first in row {sheet.lines[rows][0]}"
        message = f'"{issue.column}" {issue.what} in {place}. {issue.advice}'
        # No one would recode each cell of a column that has another unit or order of dates.
        has_other_fix = issue.kind == "unreadable" and issue.advice != CORRECT_THE_CELL
        if issue.kind == "far_outside" or has_other_fix or issue.column in sheet.sources:
            raise DataError(message, "external")
        if issue.recoded and UNKNOWN_MEANING not in issue.recoded.values():
            condition = "If this is what the external file's values mean"
            recode = Fix("recode", condition, {"recode": {issue.column: issue.recoded}})
            raise DataError(message, "external", recode)
        values = f" This file has {quoted(issue.recoded, 12)}." if issue.recoded else ""
        raise DataError(
            f"{message}{values} Say in `recode` which value of the training file each such cell "
            'means, with "" for a missing value.',
            "external",
        )
