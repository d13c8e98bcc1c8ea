"""Read delimited text files, such as CSV and TSV, with every cell as text."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bench.arrays import Ints
from bench.data.errors import DataError, check_shape
from bench.data.files.cells import Cells
from bench.data.files.layout import NUMBER, TOP_ROWS, find_header, from_grid
from bench.data.table import Reading
from bench.errors import counted

# If two separators fit equally well the first wins, since a comma may be a decimal mark.
_SEPARATORS = "\t;|,"
_SAMPLE_BYTES = 16_000_000
_BLOCK_BYTES = 4_000_000  # Larger blocks are slower, except in wide files.


def encoding_of(path: Path, reading: Reading) -> str:
    """Return the encoding that the user set, or else the one that chardet detects."""
    if reading.encoding:
        return reading.encoding
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if sample.isascii() and b"\0" not in sample and b"\x1b" not in sample:  # No UTF-16 or ISO 2022.
        return "utf-8"
    import chardet

    name = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, encoding_era=chardet.EncodingEra.MODERN_WEB
    )["encoding"]
    return "utf-8" if name in (None, "ascii") else name.lower()


def read_delimited(path: Path, reading: Reading) -> Cells:
    """Read a text file, detecting its separator and its header row."""
    encoding = encoding_of(path, reading)
    with path.open(encoding=encoding, newline="") as file:
        head = [line.lstrip("\ufeff") for line in islice(file, 2 * TOP_ROWS)]
    if head:  # Refuse a file with too many columns before the costlier work.
        check_shape(1, max(map(head[len(head) // 2].count, _SEPARATORS)) + 1)
    separator = _separator(head)
    top, ends = _split(head, separator)
    header = find_header(top)
    start = header + 1 if reading.header else 0
    width = _width(top[start:])[0] or len(top[header])
    check_shape(1, width)
    has_row_names = reading.header and _has_row_names(top[header:], head[ends[header] :], separator)
    if has_row_names:
        top[header].insert(0, "")
    if reading.header and len(top[header]) != width:
        # The header or the rows may end in a separator. Any other difference is an error.
        spare = [row[len(top[header]) :] for row in top[start:]] + [top[header][width:]]
        if any(cell.strip() for row in spare for cell in row):
            width = len(top[header])
    skip = ends[start - 1] if start else 0
    if skip == len(head) < 2 * TOP_ROWS:
        raise DataError("the file has a header but no rows. Export it again.")
    columns, lines = _read_rows(path, encoding, separator, width, skip)
    _refuse_open_quote(columns, lines, separator)
    cells = from_grid(top[:start], columns, lines, reading.header)
    cells.separator = separator
    if has_row_names:
        cells.note('The header is one name short, so "column1" was read as R\'s row names.')
    if not reading.encoding and not encoding.startswith("utf"):
        message = f"The text was read as {encoding}. If its letters look wrong, set `encoding`."
        cells.note(message, "encoding")
    return cells


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=separator)
    rows, ends = [], []
    try:
        for row in islice(reader, TOP_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # A cell is too long for this reader, so use the rows above it.
        pass
    return rows, ends


def _width(rows: list[list[str]]) -> tuple[int, int]:
    """Return the usual number of cells in a row, and how many rows have it."""
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def _has_row_names(rows: list[list[str]], lines: list[str], separator: str) -> bool:
    """Return whether each row starts with a name that has no heading, as in R's write.table."""
    header, *body = (row for row in rows if row)
    names = [row[0] for row in body if len(row) == len(header) + 1]
    if not body or len(set(names)) < len(body) or not any(row[-1].strip() for row in body):
        return False
    if lines[0].startswith('"'):
        return True
    # Without quotes, the header might lack some other column's name, so check the first cells.
    numbers = [int(name) for name in names if name.isdecimal()]
    is_counting = len(numbers) == len(names) and numbers == sorted(numbers)
    return separator in " \t" and (is_counting or not any(map(NUMBER.fullmatch, names)))


def _separator(lines: list[str]) -> str:
    """Return the separator that gives most rows the same number of cells."""
    if lines and re.fullmatch(r'"[^",;\t|]*"( "[^"]*")+\s*', lines[0]):  # R's write.table.
        return " "
    widths = {mark: _width(_split(lines, mark)[0]) for mark in _SEPARATORS}
    # A tab beside a comma or a semicolon is a stray one.
    beside = [re.sub(r"(?<=[,;])[ \t]+|\t *(?=[,;])", "", line) for line in lines if "\t" in line]
    if not any("\t" in line for line in beside):
        del widths["\t"]
    if splitting := [mark for mark, (width, _) in widths.items() if width > 1]:
        return max(splitting, key=lambda mark: widths[mark][1])
    rows = _split(lines, " ")[0]
    is_regular = _width(rows)[1] == sum(map(bool, rows))
    return " " if is_regular or _has_row_names(rows, lines[1:], " ") else ","


def _read_rows(
    path: Path, encoding: str, separator: str, width: int, skip: int
) -> tuple[list[Any], Ints]:
    """Return the columns after `skip` lines, and each row's line number."""
    blank: list[int] = []
    ragged: list[Any] = []

    def handle_invalid_row(row: Any) -> str:
        if row.text.replace(separator, "").strip(" \t\x00\x1a\xa0`"):
            ragged.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    names = [str(at) for at in range(width)]
    try:
        with pa.input_stream(str(path), compression=None) as stream:
            table = pyarrow.csv.read_csv(
                stream,
                # Rows are numbered only when one thread reads them.
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    skip_rows=skip,
                    encoding=encoding,
                    use_threads=False,
                    block_size=_BLOCK_BYTES * min(1 + width // 1000, 4),
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=handle_invalid_row,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    strings_can_be_null=True,
                    null_values=[""],
                ),
            )
    except pa.ArrowInvalid as error:
        if ragged:
            raise DataError(_ragged_message(ragged[0], separator)) from None
        if "UTF8" in str(error):
            raise UnicodeError from None
        raise DataError(f"not a table ({error}). Look for a quote that is not closed.") from None
    lines = np.arange(skip + 1, skip + 1 + table.num_rows + len(blank))
    return table.columns, np.setdiff1d(lines, blank, assume_unique=True)


def _ragged_message(row: Any, separator: str) -> str:
    mark = "tab" if separator == "\t" else f'"{separator}"'
    if row.actual_columns > row.expected_columns:
        place = f"it runs past column {row.expected_columns}"
        fix = f"Put quotes around any cell that holds a {mark}, or remove the extra cells."
    else:
        place = f"it ends at column {row.actual_columns}"
        fix = f"Add a {mark} for each empty cell, close any open quote, or delete the row."
    return (
        f"row {row.number} has {counted(row.actual_columns, 'cell')}, "
        f"not {row.expected_columns}: {place}. {fix}"
    )


def _refuse_open_quote(columns: list[Any], lines: Ints, separator: str) -> None:
    """Refuse an unclosed quote, which can swallow rows without changing the number of cells."""
    for at, column in enumerate(columns):
        texts = (chunk.buffers()[2].to_pybytes() for chunk in column.chunks)
        if len(columns) == 1 or not any(b"\n" in text or b"\r" in text for text in texts):
            continue
        for line, cell in zip(lines, column.to_pylist(), strict=True):
            breaks = sum(map(bool, (cell or "").splitlines())) - 1
            if breaks > 0 and cell.count(separator) == breaks * (len(columns) - 1):
                raise DataError(
                    f"row {line}, column {at + 1}: a quote opens here and takes in "
                    f"the next {counted(breaks, 'row')}. Close the quote, or remove it."
                )
