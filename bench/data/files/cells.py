"""A file's cells before they are typed, and where its table starts and ends."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median_high
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Ints
from bench.data.faults import DataError, check_shape, quoted
from bench.data.spelling import clean, clean_name
from bench.data.table import Finding
from bench.errors import counted

TOP_ROWS = 100  # The header is looked for among these.
_NUMBER = re.compile(r"\s*[<>+-]?[\d.,]*\d\s*")
_SUMMARY = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


@dataclass
class Cells:
    # Polars series or Arrow arrays. Arrow holds a large file's text in less memory.
    columns: dict[str, Any]
    lines: Ints  # For each data row, its number as a spreadsheet shows it.
    rows: Ints | None = None  # The data rows' positions in the columns, if there are other rows.
    categorical: frozenset[str] = frozenset()  # Columns that the file itself calls categories.
    findings: list[Finding] = field(default_factory=list)
    separator: str | None = None  # Of a text file.
    # By column: each code's label, as SPSS, Stata and SAS keep them. The column holds the codes.
    value_labels: dict[str, dict[float | str, str]] = field(default_factory=dict)

    def top(self, name: str) -> pl.Series:
        return pl.Series(self.columns[name][: 2 * TOP_ROWS])

    def take(self, name: str) -> pl.Series:
        """A column's data rows. It can be taken once, so that its memory is freed."""
        column = pl.Series(self.columns.pop(name))
        return column if self.rows is None else column.gather(self.rows)


def find_header(top: Sequence[Sequence[str | None]]) -> int:
    """The position of the row of names, below any title, export details or group names."""
    rows = [[cell for cell in row if cell and cell.strip()] for row in top]
    filled = [len(row) for row in rows if row]
    if not filled:
        raise DataError("the file is empty. Export it again.")
    usual = median_high(filled[len(filled) // 2 :])
    best = first = next(at for at, row in enumerate(rows) if len(row) > usual / 2)
    for at in range(first + 1, min(first + 10, len(rows))):
        if not any(map(_NUMBER.fullmatch, rows[at])):
            best = at if len(set(rows[at])) > len(set(rows[best])) else best
        elif len(rows[at]) > len(rows[best]) / 2 and len(rows[at]) >= min(usual, 3):
            break
    return best


def looks_like_data(names: Sequence[str]) -> bool:
    return sum(bool(_NUMBER.match(name)) for name in names) > len(names) / 2


def from_grid(
    above: Sequence[Sequence[str | None]], columns: Sequence[Any], lines: Ints, header: bool
) -> Cells:
    """The cells of a text file or a sheet. With a header, it is the last row of `above`."""
    names = list(above[-1]) if header else []
    names += [None] * (len(columns) - len(names))
    named = [
        (name or "", at, column)
        for at, (name, column) in enumerate(zip(names, columns, strict=False))
        if not header or clean_name(name or "") or len(_blank_rows([column])) < len(lines)
    ]
    cells = from_columns(
        [clean_name(name) or f"column{at + 1}" for name, at, _ in named],
        [column for *_, column in named],
        lines,
    )
    if titles := sum(any(cell and cell.strip() for cell in row) for row in above[:-1]):
        message = f"Skipped {counted(titles, 'row')} above the header."
        cells.findings.append(Finding("layout", None, message))
    rows = np.delete(np.arange(len(lines)), _blank_rows(columns))
    if len(rows) > 2 and _is_summary(columns, int(rows[-1])):
        message = f"Skipped row {lines[rows[-1]]}, which sums up the rows above it."
        cells.findings.append(Finding("layout", None, message))
        rows = rows[:-1]
    if len(rows) < len(lines):
        cells.rows, cells.lines = rows, lines[rows]
    return cells


def from_columns(names: Sequence[str], columns: Sequence[Any], lines: Ints) -> Cells:
    check_shape(len(lines), len(names))
    cells = Cells({}, lines)
    renamed = []
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        name = unique = clean_name(name) or f"column{at + 1}"
        while unique in cells.columns:
            unique += f"_{at + 1}"
        if unique != name:
            renamed.append(unique)
        cells.columns[unique] = column
    if renamed:
        message = f"Columns that repeat a name got their position added: {quoted(renamed)}."
        cells.findings.append(Finding("layout", None, message))
    return cells


def _blank_rows(columns: Sequence[Any]) -> Ints:
    blank = np.arange(len(columns[0]))
    for column in columns:
        if not len(blank):
            break
        cells = pl.Series(column).gather(blank)
        blank = blank[~cells.str.contains(r"[^\s\p{Cc}]").fill_null(False).to_numpy()]
    return blank


def _is_summary(columns: Sequence[Any], row: int) -> bool:
    """Whether the row starts with a word such as "Total" that no other row has there."""
    for column in columns:
        if cell := clean(pl.Series(column[row : row + 1])).item():
            return bool(_SUMMARY.fullmatch(cell)) and (
                pl.Series(column).str.strip_chars().eq(cell).sum() <= 1
            )
    return False
