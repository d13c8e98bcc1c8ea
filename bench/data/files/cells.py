"""A file's cells before they are typed, and where its table starts and ends."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_high
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Ints
from bench.data.faults import DataError, check_shape, quoted
from bench.data.spelling import clean, clean_name, name_key
from bench.data.table import Finding, Reading
from bench.errors import counted, suggest

TOP_ROWS = 100  # The header is looked for among these.
_FEWEST_SUMMED = 10
NUMBER = re.compile(r"\s*[<>+-]?[\d.,]*\d\s*")
_UNIT = re.compile(
    r"(?i)[(\[]?([%$€£]|°[cf]|years?|months?|days?|[kmµμ]?g|[cm]m|mm ?hg|bpm"
    r"|\S+/([dmµμ]?l|min|m[2²]))[)\]]?"
)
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
    variable_labels: dict[str, str] = field(default_factory=dict)  # By column: what it measures.
    header: Sequence[str] = ()  # The columns' names before repeated ones were told apart.

    def note(self, message: str, kind: str = "layout") -> None:
        self.findings.append(Finding(kind, None, message))

    def top(self, name: str) -> pl.Series:
        return pl.Series(self.columns[name][: 2 * TOP_ROWS])

    def peek(self, name: str) -> pl.Series:
        """Return a column's data rows."""
        column = pl.Series(self.columns[name])
        return column if self.rows is None else column.gather(self.rows)

    def take(self, name: str) -> pl.Series:
        """Return a column's data rows, and drop the column so that its memory is freed."""
        column = self.peek(name)
        del self.columns[name]
        return column


def count_found(wanted: Iterable[str], names: Iterable[str]) -> int:
    keys = set(map(name_key, names))
    return sum(name_key(name) in keys for name in wanted)


def named_sheets(names: list[str], reading: Reading) -> list[str]:
    """Return the tables of a file that `sheet` allows: all of them, if it is not set."""
    if (sheet := reading.sheet) is None:
        return names
    if named := [name for name in names if name_key(name) == name_key(str(sheet))]:
        return named
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return [names[int(sheet) - 1]]
    if reading.is_trained:
        return names
    counting = " Sheets count from 1." if isinstance(sheet, int) else ""
    raise DataError(f'no sheet "{sheet}".{counting} {suggest(str(sheet), names)}', "sheet")


def likeliest(tables: Mapping[str, tuple[list[str], int]], wanted: Collection[str]) -> str:
    """Return the first table with the wanted columns, or else the largest, of (header, size)."""
    found = {name: count_found(wanted, header) for name, (header, _) in tables.items()}
    return max(tables, key=lambda name: (found[name], 0 if found[name] else tables[name][1]))


def find_header(top: Sequence[Sequence[str | None]]) -> int:
    """Return the position of the row of names, below any title, export details or group names."""
    rows = [[cell for cell in row if cell and cell.strip()] for row in top]
    filled = [len(row) for row in rows if row]
    if not filled:
        raise DataError("the file is empty. Export it again.")
    usual = median_high(filled[len(filled) // 2 :])
    best = first = next(at for at, row in enumerate(rows) if len(row) > usual / 2)
    for at in range(first + 1, min(first + 10, len(rows))):
        if not any(map(NUMBER.fullmatch, rows[at])):
            best = at if len(set(rows[at])) > len(set(rows[best])) else best
        elif len(rows[at]) > len(rows[best]) / 2 and len(rows[at]) >= min(usual, 3):
            break
    return best


def looks_like_data(names: Sequence[str]) -> bool:
    return sum(bool(NUMBER.match(name)) for name in names) > len(names) / 2


def from_grid(
    above: Sequence[Sequence[str | None]], columns: Sequence[Any], lines: Ints, header: bool
) -> Cells:
    """Return the cells of a text file or a sheet. With a header, it is the last row of `above`."""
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
    if header and len(above) > 1:
        _note_headings(cells, above[-2], [at for _, at, _ in named])
    if titles := sum(any(cell and cell.strip() for cell in row) for row in above[:-1]):
        cells.note(f"Skipped {counted(titles, 'row')} above the header.")
    rows = np.delete(np.arange(len(lines)), _blank_rows(columns))
    if header and len(rows) > 1 and _gives_units(columns, rows[:TOP_ROWS]):
        cells.note(f"Skipped row {lines[rows[0]]}, which gives the columns' units.")
        for name, column in cells.columns.items():
            if _UNIT.fullmatch(unit := next(_row([column], rows[0]))):
                cells.variable_labels[name] = f"{name}, {unit.strip('()[]')}"
        rows = rows[1:]
    while len(rows) > 2 and (_is_summary(columns, int(rows[-1])) or _adds_up(columns, rows)):
        cells.note(f"Skipped row {lines[rows[-1]]}, which sums up the rows above it.")
        rows = rows[:-1]
    if len(rows) < len(lines):
        cells.rows, cells.lines = rows, lines[rows]
    return cells


def _note_headings(cells: Cells, row: Sequence[str | None], positions: Sequence[int]) -> None:
    """Say which heading, such as "Visit 2", stands above each column whose name repeats."""
    headings = pl.Series(row, dtype=pl.String).replace("", None).forward_fill().to_list()
    repeats = Counter(cells.header)
    under: dict[str, list[str]] = {}
    for column, name, at in zip(cells.columns, cells.header, positions, strict=True):
        if repeats[name] > 1 and headings and (heading := headings[min(at, len(headings) - 1)]):
            under.setdefault(clean_name(heading), []).append(column)
    if len(under) > 1:
        cells.note(" ".join(f'Under "{top}": {quoted(names)}.' for top, names in under.items()))


def from_columns(names: Sequence[str], columns: Sequence[Any], lines: Ints) -> Cells:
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


def _blank_rows(columns: Sequence[Any]) -> Ints:
    blank = np.arange(len(columns[0]))
    for column in columns:
        if not len(blank):
            break
        cells = pl.Series(column).gather(blank)
        # Most cells start with a visible ASCII character, which is quick to see.
        unsure = ~((cells >= "!") & (cells < "\x7f")).fill_null(False)
        filled = cells.filter(unsure).str.contains(r"[^\s\p{Cc}]").fill_null(False)
        blank = blank[unsure.to_numpy()][~filled.to_numpy()]
    return blank


def _row(columns: Sequence[Any], at: int) -> Iterator[str]:
    return ((pl.Series(column[at : at + 1]).item() or "").strip() for column in columns)


def _gives_units(columns: Sequence[Any], rows: Ints) -> bool:
    """Return whether the first row has only dashes, or no number and a unit above some numbers."""
    if not any(cell.strip("-–") for cell in _row(columns, rows[0])):
        return True
    if any(map(NUMBER.fullmatch, _row(columns, rows[0]))):
        return False
    tops = (pl.Series(column[: rows[-1] + 1]).gather(rows).fill_null("") for column in columns)
    return any(
        _UNIT.fullmatch(first.strip()) and first not in below and any(map(NUMBER.fullmatch, below))
        for first, *below in tops
    )


def _is_summary(columns: Sequence[Any], row: int) -> bool:
    """Return whether the row starts with a word such as "Total" that no other row has there."""
    for column in columns:
        if cell := clean(pl.Series(column[row : row + 1])).item():
            return bool(_SUMMARY.fullmatch(cell)) and (
                pl.Series(column).str.strip_chars().eq(cell).sum() <= 1
            )
    return False


def _adds_up(columns: Sequence[Any], rows: Ints) -> bool:
    """Return whether the last row holds a sum of the rows above, and only sums and means."""
    if not all(re.fullmatch(r"(-?\d+([.,]\d+)?)?", cell) for cell in _row(columns, rows[-1])):
        return False
    has_sum = False
    for cell, column in zip(_row(columns, rows[-1]), columns, strict=True):
        if not cell:
            continue
        text = pl.Series(column).gather(rows[:-1]).str.strip_chars().str.replace(",", ".")
        above = text.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        if len(above) < _FEWEST_SUMMED:
            return False
        value, decimals = float(cell.replace(",", ".")), len(re.sub(r"^-?\d+[.,]?", "", cell))
        rounding = 0.5 * 10.0**-decimals + 1e-9 * abs(value)
        if abs(above.sum() - value) <= rounding:
            # A patient's value can equal a small sum by chance.
            has_sum |= bool(abs(value) > 2 * np.abs(above).max())
        elif not abs(above.mean() - value) <= rounding:
            return False
    return has_sum
