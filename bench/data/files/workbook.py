"""Excel and OpenDocument workbooks, with every cell as text."""

import re
import zipfile
from collections.abc import Collection
from functools import reduce
from pathlib import Path
from typing import Literal

import fastexcel
import numpy as np
import polars as pl

from bench.data.columns.numbers import UNCLEAR_POINT
from bench.data.faults import MOST_SHEET_CELLS, DataError, check_shape
from bench.data.files.cells import TOP_ROWS, Cells, find_header, from_grid
from bench.data.spelling import match_name, name_key
from bench.data.table import Finding, Reading
from bench.errors import suggest


def read_workbook(path: Path, reading: Reading, wanted: Collection[str]) -> Cells:
    _check_extent(path)
    book = fastexcel.read_excel(path.read_bytes())  # As bytes, so that the suffix is ignored.
    texts = _candidates(book, reading)
    if not texts:
        raise DataError("the workbook has no table. Check `sheet`, or export it again.")
    name = _likeliest(texts, wanted)
    text = texts[name]
    check_shape(*text.shape)
    top = text.head(TOP_ROWS).rows()
    start = find_header(top) + 1 if reading.header else 0
    columns = [column[start:] for column in _with_exact_numbers(book, name, text)]
    cells = from_grid(top[:start], columns, np.arange(start, text.height) + 1, reading.header)
    if len(book.sheet_names) > 1 and name != reading.sheet:
        message = f'Read sheet "{name}" of {len(book.sheet_names)}. `sheet` names another.'
        cells.findings.append(Finding("layout", None, message))
    return cells


def _check_extent(path: Path) -> None:
    """The library holds a sheet's whole rectangle, so one far cell could exhaust the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner is None:
                continue
            width = reduce(lambda total, letter: 26 * total + letter - 64, corner[1], 0)
            if width * int(corner[2]) > MOST_SHEET_CELLS:
                raise DataError(
                    f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, over the limit "
                    f"of {MOST_SHEET_CELLS:,} cells. Copy the table into a new workbook."
                )


def _load(
    book: fastexcel.ExcelReader, name: str, dtype: Literal["string", "float", "boolean"]
) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _candidates(book: fastexcel.ExcelReader, reading: Reading) -> dict[str, pl.DataFrame]:
    names, sheet = book.sheet_names, reading.sheet
    if sheet is not None:
        if named := [name for name in names if name_key(name) == name_key(str(sheet))]:
            names = named
        elif str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
            names = [names[int(sheet) - 1]]
        elif not reading.borrowed:
            counting = " Sheets count from 1." if isinstance(sheet, int) else ""
            raise DataError(f'no sheet "{sheet}".{counting} {suggest(str(sheet), names)}', "sheet")
    texts = {name: _load(book, name, "string") for name in names}
    return {name: text for name, text in texts.items() if text.height and text.width}


def _likeliest(texts: dict[str, pl.DataFrame], wanted: Collection[str]) -> str:
    """The first sheet with the wanted columns, or else the largest."""

    def merit(name: str) -> tuple[int, int]:
        top = texts[name].head(TOP_ROWS).rows()
        if not any(cell and cell.strip() for row in top for cell in row):
            return 0, 0
        header = {name_key(cell): None for cell in top[find_header(top)] if cell}
        found = sum(match_name(name_key(column), header) is not None for column in wanted)
        return found, 0 if found else texts[name].height * texts[name].width

    return max(texts, key=merit)


def _with_exact_numbers(
    book: fastexcel.ExcelReader, name: str, text: pl.DataFrame
) -> list[pl.Series]:
    # As text, fastexcel rounds a number to nine decimals. As a boolean, it skips text cells.
    floats, booleans = _load(book, name, "float"), _load(book, name, "boolean")
    columns = []
    for cells, numbers, flags in zip(text, floats, booleans, strict=True):
        is_number = flags.is_not_null() & cells.cast(pl.Float64, strict=False).is_not_null()
        exact = numbers.cast(pl.String).str.strip_suffix(".0")
        # A fourth decimal shows that this point is no thousands mark.
        exact = exact.str.replace(f"({UNCLEAR_POINT})", "${1}0")
        columns.append(exact.zip_with(is_number, cells))
    return columns
