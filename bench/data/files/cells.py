"""The untyped cells of a table, as every reader of a file format returns them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Ints
from bench.data.errors import DataError, check_shape, quoted
from bench.data.spelling import clean_name, name_key
from bench.data.table import Finding, Reading
from bench.errors import suggest

_SAMPLE_ROWS = 200


@dataclass
class Cells:
    """A table's columns before they are typed, with what the file itself says about them."""

    # Polars series or Arrow arrays. Arrow holds a large file's text in less memory.
    columns: dict[str, Any]
    lines: Ints  # For each data row, its number as a spreadsheet shows it.
    rows: Ints | None = None  # The data rows' positions in the columns, if there are other rows.
    # The columns that the file declares categorical, each with its levels if it orders them.
    categorical: dict[str, tuple[str, ...]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    separator: str | None = None  # None unless the file is delimited text.
    # By column: each code's label, as SPSS, Stata and SAS keep them. The column holds the codes.
    value_labels: dict[str, dict[float | str, str]] = field(default_factory=dict)
    variable_labels: dict[str, str] = field(default_factory=dict)  # By column: what it measures.
    header: Sequence[str] = ()  # The columns' names before repeated ones were made unique.

    def note(self, message: str, kind: str = "layout") -> None:
        """Add a finding about the file as a whole."""
        self.findings.append(Finding(kind, None, message))

    def top(self, name: str) -> pl.Series:
        """Return a column's first cells, as a cheap sample."""
        return pl.Series(self.columns[name][:_SAMPLE_ROWS])

    def peek(self, name: str) -> pl.Series:
        """Return a column's cells in the data rows, without freeing it as `take` does."""
        column = pl.Series(self.columns[name])
        return column if self.rows is None else column.gather(self.rows)

    def take(self, name: str) -> pl.Series:
        """Return a column's data rows, and drop the column so that its memory is freed."""
        column = self.peek(name)
        del self.columns[name]
        return column


def from_columns(names: Sequence[str], columns: Sequence[Any], lines: Ints) -> Cells:
    """Return the cells of these columns. An empty or repeated name gets the column's position."""
    check_shape(len(lines), len(names))
    cells = Cells({}, lines, header=names)
    renamed = []
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        name = unique = clean_name(name) or f"column{at + 1}"
        while unique in cells.columns:
            unique += f"_{at + 1}"
        if unique != name:
            renamed.append(unique)
        cells.columns[unique] = column
    if renamed:
        cells.note(f"Columns that repeat a name got their position added: {quoted(renamed)}.")
    return cells


def from_series(names: Sequence[str], columns: Sequence[pl.Series]) -> Cells:
    """Return the cells of typed columns. An Enum keeps the order of its levels."""
    cells = from_columns(names, columns, np.arange(len(columns[0]) if columns else 0) + 1)
    for name, column in cells.columns.items():
        if isinstance(column.dtype, pl.Enum):
            cells.categorical[name] = tuple(column.dtype.categories)
        elif column.dtype == pl.Categorical:
            cells.categorical[name] = ()
    return cells


def from_frame(frame: Any) -> Cells:
    """Return the cells of a polars or pandas data frame."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame) and not hasattr(frame, "iloc"):
        raise DataError(f"needs a polars or pandas frame, not {type(frame).__name__}.")
    if len(frame.shape) != 2:
        raise DataError("needs a frame, not a single column.")
    check_shape(*frame.shape)
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
    else:
        columns = [_from_pandas(column) for _, column in frame.items()]
    return from_series([str(name) for name in frame.columns], columns)


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.name not in ("object", "category"):
        return pl.Series(pl.from_pandas(column.rename("")))
    # Such a column may mix numbers and text. Writing a float as text loses no digit.
    pairs = zip(column, column.isna(), strict=True)
    text = pl.Series([None if missing else str(cell) for cell, missing in pairs], dtype=pl.String)
    if column.dtype.name == "object":
        return text
    return with_levels(text, map(str, column.cat.categories))


def with_levels(text: pl.Series, levels: Iterable[str | None]) -> pl.Series:
    """Return the text as a categorical column whose levels have this order."""
    ordered = dict.fromkeys([*levels, *text.unique().sort()])
    return text.cast(pl.Enum([level for level in ordered if level is not None]))


def count_found(wanted: Iterable[str], names: Iterable[str]) -> int:
    """Count the wanted columns that are among `names`, ignoring case and outer spaces."""
    keys = set(map(name_key, names))
    return sum(name_key(name) in keys for name in wanted)


def candidate_sheets(names: list[str], reading: Reading) -> list[str]:
    """Return the sheet or data frame that `sheet` names, or all of them if it is not set."""
    if (sheet := reading.sheet) is None:
        return names
    if named := [name for name in names if name_key(name) == name_key(str(sheet))]:
        return named
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return [names[int(sheet) - 1]]
    if reading.is_inherited("sheet"):  # New data need not use the training file's sheet name.
        return names
    counting = " Sheets count from 1." if isinstance(sheet, int) else ""
    raise DataError(f'no sheet "{sheet}".{counting} {suggest(str(sheet), names)}', "sheet")


def best_sheet(sheets: Mapping[str, tuple[list[str], int]], wanted: Collection[str]) -> str:
    """Return the first sheet with most of the wanted columns, or the largest if none has any.

    `sheets` maps each sheet's name to its header and its number of cells.
    """
    found = {name: count_found(wanted, header) for name, (header, _) in sheets.items()}
    return max(sheets, key=lambda name: (found[name], 0 if found[name] else sheets[name][1]))
