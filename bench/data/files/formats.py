"""Any supported file, or a frame, to cells."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bench.data.faults import MOST_BYTES, MOST_WORKBOOK_BYTES, DataError, check_shape
from bench.data.files.cells import Cells, from_columns
from bench.data.table import Reading

_BY_FIRST_BYTES = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1": "Parquet file",
    b"$FL2": "SPSS file",
    b"$FL3": "SPSS file",
}
_BY_SUFFIX = {".dta": "Stata file", ".arff": "ARFF file", ".parquet": "Parquet file"}
_NO_TABLES = (b"%PDF", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff", b"SQLi")


def read_cells(source: Any, reading: Reading, wanted: Collection[str] = ()) -> Cells:
    """`source` is a Path or a frame. `wanted` columns tell which sheet of a workbook is meant."""
    cells = _read_file(source, reading, wanted) if isinstance(source, Path) else _from_frame(source)
    if not len(cells.lines):
        raise DataError("the table has a header but no rows. Export it again.")
    return cells


def _read_file(path: Path, reading: Reading, wanted: Collection[str]) -> Cells:
    kind = "file"
    try:
        kind = _kind(path)
        if kind == "workbook":
            from bench.data.files.workbook import read_workbook

            return read_workbook(path, reading, wanted)
        if kind == "text file":
            from bench.data.files.delimited import read_delimited

            return read_delimited(path, reading)
        if kind == "Parquet file":
            return _read_parquet(path)
        return _read_arff(path, reading) if kind == "ARFF file" else _read_labelled(path, kind)
    except (DataError, MemoryError, ImportError):
        raise
    except UnicodeError:
        raise DataError(
            'the text cannot be decoded. Save it as UTF-8, or set `encoding`, such as "cp1252".',
            "encoding",
        ) from None
    except Exception as error:  # Each library has errors of its own for a damaged file.
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise DataError(
            f"cannot be read as a {kind} ({reason}). "
            "Check that it opens without a password, and save it again."
        ) from error


def _kind(path: Path) -> str:
    if not path.is_file():
        raise DataError("not a file. Name the file that holds the table.")
    with path.open("rb") as file:
        start = file.read(4)
    if not start:
        raise DataError("the file is empty. Export it again.")
    if start.startswith(_NO_TABLES):
        raise DataError("not a table in a known format. Unpack it, or save it as CSV or .xlsx.")
    kind = _BY_FIRST_BYTES.get(start) or _BY_SUFFIX.get(path.suffix.lower(), "text file")
    limit = MOST_WORKBOOK_BYTES if kind == "workbook" else MOST_BYTES
    if (size := path.stat().st_size) > limit:
        raise DataError(
            f"{size / 1e6:,.0f} MB is over the limit of {limit / 1e6:,.0f} MB for a {kind}. "
            "Keep only the rows and columns you need, and save them as Parquet."
        )
    return kind


def _read_parquet(path: Path) -> Cells:
    scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
    check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    return _from_frame(scan.collect().select(pl.exclude(r"^__index_level_\d+__$")))


def _read_arff(path: Path, reading: Reading) -> Cells:
    import arff

    from bench.data.files.delimited import encoding_of

    text = path.read_text(encoding_of(path, reading)).lstrip("\ufeff")
    # The library refuses date attributes, and would round an integer attribute's fractions.
    attribute = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
    text = re.sub(attribute + r"date\b.*$", r"\1string", text)
    content = arff.loads(re.sub(attribute + r"integer\b.*$", r"\1real", text))
    columns = [
        pl.Series(
            name,
            [row[at] for row in content["data"]],
            pl.Categorical if isinstance(kind, list) else None,
        )
        for at, (name, kind) in enumerate(content["attributes"])
    ]
    return _from_frame(pl.DataFrame(columns))


def _read_labelled(path: Path, kind: str) -> Cells:
    """SPSS and Stata. A column whose values all have labels is a category of those labels."""
    import pyreadstat

    read: Any = pyreadstat.read_sav if kind == "SPSS file" else pyreadstat.read_dta
    _, about = read(path, metadataonly=True, output_format="dict")
    check_shape(about.number_rows or 0, about.number_columns)
    frame, about = read(path, output_format="polars")
    for name, labels in about.variable_value_labels.items():
        cells = frame[name].to_list()
        if set(cells) - {None, ""} <= labels.keys():
            labelled = [labels.get(cell) for cell in cells]
            frame = frame.with_columns(pl.Series(name, labelled, pl.Categorical))
    return _from_frame(frame)


def _from_frame(frame: Any) -> Cells:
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
    cells = from_columns([str(name) for name in frame.columns], columns, np.arange(len(frame)) + 1)
    cells.categorical = frozenset(
        name for name, column in cells.columns.items() if column.dtype in (pl.Categorical, pl.Enum)
    )
    return cells


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.name in ("object", "category"):
        # These may mix numbers and text. A float's text is exact.
        gaps = column.isna()
        text = [None if gap else str(cell) for cell, gap in zip(column, gaps, strict=True)]
        return pl.Series(text, dtype=pl.String if column.dtype.name == "object" else pl.Categorical)
    return pl.Series(pl.from_pandas(column.rename("")))
