"""Find the table in a text file or a sheet: its header, and the rows that hold no data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median_high
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Ints
from bench.data.errors import DataError, quoted
from bench.data.files.cells import Cells, from_columns
from bench.data.spelling import clean, clean_name
from bench.errors import counted

TOP_ROWS = 100  # The header is looked for among these.
_MIN_SUMMED_ROWS = 10
NUMBER = re.compile(r"\s*[<>+-]?[\d.,]*\d\s*")
_UNIT = re.compile(
    r"(?i)[(\[]?([%$€£]|°[cf]|years?|months?|days?|[kmµμ]?g|[cm]m|mm ?hg|bpm"
    r"|\S+/([dmµμ]?l|min|m[2²]))[)\]]?"
)
_SUMMARY = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


def find_header(top: Sequence[Sequence[str | None]]) -> int:
    """Return the position of the header row, below any title, comments or group headings."""
    rows = [[cell for cell in row if cell and cell.strip()] for row in top]
    filled = [len(row) for row in rows if row]
    if not filled:
        raise DataError("the file is empty. Export it again.")
    if (below_comments := _header_below_comments(top)) is not None:
        return below_comments
    usual = median_high(filled[len(filled) // 2 :])
    best = first = next(at for at, row in enumerate(rows) if len(row) > usual / 2)
    for at in range(first + 1, min(first + 10, len(rows))):
        if not any(map(NUMBER.fullmatch, rows[at])):
            best = at if len(set(rows[at])) > len(set(rows[best])) else best
        elif len(rows[at]) > len(rows[best]) / 2 and len(rows[at]) >= min(usual, 3):
            break
    return best


def _header_below_comments(top: Sequence[Sequence[str | None]]) -> int | None:
    """Return the position of a header that follows lines starting with #, as cBioPortal's does.

    A header may start with # itself. The next row is then data, which shows in its cells: they
    hold a number, or a value that occurs again in its column.
    """
    is_comment = [bool(row) and (row[0] or "").startswith("#") for row in top]
    if not is_comment[0] or all(is_comment[:-1]):
        return None
    position = is_comment.index(False)
    header, *body = top[position:]
    names = [name for name in header if name]
    repeats = any(
        name and name == cell for row in body for name, cell in zip(header, row, strict=False)
    )
    is_full = len(names) > sum(map(bool, body[-1])) / 2 > 0
    return position if is_full and not repeats and not any(map(NUMBER.fullmatch, names)) else None


def looks_like_data(names: Sequence[str]) -> bool:
    """Return whether most names are numbers, so that the file probably has no header."""
    return sum(bool(NUMBER.match(name)) for name in names) > len(names) / 2


def from_grid(
    above: Sequence[Sequence[str | None]], columns: Sequence[Any], lines: Ints, header: bool
) -> Cells:
    """Return the data cells of a text file or a sheet, without empty, unit and summary rows.

    `above` holds the rows before `columns` start. With `header`, its last row gives the names.
    """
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
    if header and (extra := _count_tcga_header_rows(columns, rows)):
        cells.note(f"Skipped {counted(extra, 'further row')} of TCGA's header.")
        rows = rows[extra:]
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
    """Add a finding that gives the heading, such as "Visit 2", above each repeated name."""
    headings = pl.Series(row, dtype=pl.String).replace("", None).forward_fill().to_list()
    repeats = Counter(cells.header)
    under: dict[str, list[str]] = {}
    for column, name, at in zip(cells.columns, cells.header, positions, strict=True):
        if repeats[name] > 1 and headings and (heading := headings[min(at, len(headings) - 1)]):
            under.setdefault(clean_name(heading), []).append(column)
    if len(under) > 1:
        cells.note(" ".join(f'Under "{top}": {quoted(names)}.' for top, names in under.items()))


def _blank_rows(columns: Sequence[Any]) -> Ints:
    """Return the positions of the rows in which every cell is empty or white space."""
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


def _count_tcga_header_rows(columns: Sequence[Any], rows: Ints) -> int:
    """Count the rows of other names and of CDE_ID codes that follow the header of a TCGA file."""
    for count, row in enumerate(rows[:2], 1):
        if all(cell.startswith("CDE_ID:") for cell in _row(columns, row)):
            return count
    return 0


def _gives_units(columns: Sequence[Any], rows: Ints) -> bool:
    """Return whether the row below the header gives units, such as "kg", or is only dashes."""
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
    """Return whether the last row holds only sums and means of the rows above, with one sum."""
    if not all(re.fullmatch(r"(-?\d+([.,]\d+)?)?", cell) for cell in _row(columns, rows[-1])):
        return False
    has_sum = False
    for cell, column in zip(_row(columns, rows[-1]), columns, strict=True):
        if not cell:
            continue
        text = pl.Series(column).gather(rows[:-1]).str.strip_chars().str.replace(",", ".")
        above = text.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        if len(above) < _MIN_SUMMED_ROWS:
            return False
        value, decimals = float(cell.replace(",", ".")), len(re.sub(r"^-?\d+[.,]?", "", cell))
        rounding = 0.5 * 10.0**-decimals + 1e-9 * abs(value)
        if abs(above.sum() - value) <= rounding:
            # A patient's value can equal a small sum by chance.
            has_sum |= bool(abs(value) > 2 * np.abs(above).max())
        elif not abs(above.mean() - value) <= rounding:
            return False
    return has_sum
