"""Read Excel and OpenDocument workbooks, with every cell as text."""

import io
import os
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Literal

import fastexcel
import numpy as np
import polars as pl

from bench.data.columns.numbers import AMBIGUOUS_POINT
from bench.data.errors import MAX_SHEET_CELLS, DataError, check_shape
from bench.data.files.cells import Cells, best_sheet, candidate_sheets
from bench.data.files.kinds import MAX_UNPACKED_BYTES, check_size
from bench.data.files.layout import TOP_ROWS, find_header, from_grid
from bench.data.table import Reading

# Excel stores a duration as days, and fastexcel shows it as a date soon after day 0.
_MAYBE_A_DURATION = r"^(189|190)\d-\d\d-\d\d "
_MAX_DURATION_DAYS = 2_000
_ODS_DURATION = re.compile(
    rb'office:time-value="(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?"'
)


@contextmanager
def _without_panic_output() -> Iterator[None]:
    """Discard what native code writes to standard error, and report a Rust panic as damage."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # No library exports this class.
            raise
        raise DataError("this workbook is damaged. Export it again, or save it as CSV.") from None
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@_without_panic_output()
def read_workbook(path: Path, reading: Reading, wanted: Collection[str]) -> Cells:
    """Read the sheet that `sheet` names, or else the one with the wanted columns."""
    _check_extent(path)
    try:
        book = fastexcel.read_excel(_content(path))  # As bytes, so that the suffix is ignored.
    except fastexcel.CalamineError:
        fastexcel.read_excel(path)  # Only with a suffix does its error name the cause.
        raise
    texts = {
        name: _load(book, name, "string") for name in candidate_sheets(book.sheet_names, reading)
    }
    tables = {
        name: (header, text.height * text.width)
        for name, text in texts.items()
        if (header := _header(text))
    }
    if not tables:
        raise DataError("the workbook has no table. Check `sheet`, or export it again.")
    name = best_sheet(tables, wanted)
    text = texts[name]
    check_shape(*text.shape)
    top = text.head(TOP_ROWS).rows()
    start = find_header(top) + 1 if reading.header else 0
    columns = [column[start:] for column in _with_exact_numbers(book, name, text)]
    cells = from_grid(top[:start], columns, np.arange(start, text.height) + 1, reading.header)
    if len(book.sheet_names) > 1 and name != reading.sheet:
        cells.note(f'Read sheet "{name}" of {len(book.sheet_names)}. `sheet` names another.')
    return cells


def _check_extent(path: Path) -> None:
    """Refuse a sheet whose used range is too large, as the library holds all of it in memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        check_size(unpacked, MAX_UNPACKED_BYTES, "the unpacked workbook")
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner is None:
                continue
            width = reduce(lambda total, letter: 26 * total + letter - 64, corner[1], 0)
            if width * int(corner[2]) > MAX_SHEET_CELLS:
                raise DataError(
                    f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, over the limit "
                    f"of {MAX_SHEET_CELLS:,} cells. Copy the table into a new workbook."
                )


def _content(path: Path) -> bytes:
    """Return the file, with OpenDocument's durations as days: fastexcel leaves them empty."""

    def as_days(match: re.Match[bytes]) -> bytes:
        days, hours, minutes, seconds = map(float, match.groups(b"0")[1:])
        days += (3600 * hours + 60 * minutes + seconds) / 86_400
        return b'office:value="%b%r"' % (match[1], days)

    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    content = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(content, "w") as new:
        if "content.xml" not in old.namelist():
            return path.read_bytes()
        for name in ("mimetype", "META-INF/manifest.xml", "content.xml"):
            new.writestr(name, _ODS_DURATION.sub(as_days, old.read(name)))
    return content.getvalue()


def _load(
    book: fastexcel.ExcelReader, name: str, dtype: Literal["string", "float", "boolean", "duration"]
) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _header(text: pl.DataFrame) -> list[str]:
    top = text.head(TOP_ROWS).rows()
    if not any(cell and cell.strip() for row in top for cell in row):
        return []
    return [cell for cell in top[find_header(top)] if cell]


def _with_exact_numbers(
    book: fastexcel.ExcelReader, name: str, text: pl.DataFrame
) -> list[pl.Series]:
    """Return the sheet's columns as text, with every digit of a number and durations as days."""
    # As text, fastexcel rounds a number to nine decimals. As a boolean, it skips text cells.
    floats, booleans = _load(book, name, "float"), _load(book, name, "boolean")
    durations = None
    columns = []
    for cells, numbers, flags in zip(text, floats, booleans, strict=True):
        is_number = flags.is_not_null() & cells.cast(pl.Float64, strict=False).is_not_null()
        if cells.str.contains(_MAYBE_A_DURATION).any():
            durations = _load(book, name, "duration") if durations is None else durations
            days = durations[cells.name].dt.total_milliseconds() / 86_400_000
            if (days.abs() < _MAX_DURATION_DAYS).all():  # Otherwise it has dates too.
                numbers, is_number = numbers.fill_null(days), is_number | days.is_not_null()
        exact = numbers.cast(pl.String).str.strip_suffix(".0")
        # A fourth decimal shows that this point is no thousands mark.
        exact = exact.str.replace(f"({AMBIGUOUS_POINT})", "${1}0")
        columns.append(exact.zip_with(is_number, cells))
    return columns
