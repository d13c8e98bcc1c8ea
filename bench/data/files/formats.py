"""Any supported file, or a frame, to cells."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl

from bench.data.faults import MOST_BYTES, MOST_WORKBOOK_BYTES, DataError, check_shape
from bench.data.files.cells import Cells
from bench.data.files.frames import from_frame
from bench.data.files.labelled import read_labelled
from bench.data.table import Reading

_BY_FIRST_BYTES = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1": "Parquet file",
    b"$FL2": "SPSS file",
    b"$FL3": "SPSS file",
    bytes(12) + b"\xc2\xea\x81\x60": "SAS file",
    b"HEADER RECORD*******LIB": "SAS transport file",
}
_BY_SUFFIX = {".dta": "Stata file", ".arff": "ARFF file", ".parquet": "Parquet file"}
_NO_TABLES = (b"%PDF", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff", b"SQLi")


def read_cells(
    source: Any, reading: Reading, wanted: Collection[str] = (), target: str | None = None
) -> Cells:
    """`source` is a Path or a frame. `wanted` columns tell which sheet of a workbook is meant."""
    cells = _read_file(source, reading, wanted) if isinstance(source, Path) else from_frame(source)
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
        if kind == "ARFF file":
            return _read_arff(path, reading)
        return read_labelled(path, kind, reading)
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
        start = file.read(32)
    if not start:
        raise DataError("the file is empty. Export it again.")
    if start.startswith(_NO_TABLES):
        raise DataError("not a table in a known format. Unpack it, or save it as CSV or .xlsx.")
    kinds = (kind for first, kind in _BY_FIRST_BYTES.items() if start.startswith(first))
    kind = next(kinds, _BY_SUFFIX.get(path.suffix.lower(), "text file"))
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
    return from_frame(scan.collect().select(pl.exclude(r"^__index_level_\d+__$")))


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
    return from_frame(pl.DataFrame(columns))
