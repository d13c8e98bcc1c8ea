"""Read the cells of a file in any supported format, or of a data frame."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from bench.data.errors import DataError, check_shape
from bench.data.files.cells import Cells, from_frame, with_levels
from bench.data.files.kinds import kind_of
from bench.data.files.labelled import read_labelled
from bench.data.files.packed import PACKED, unpack
from bench.data.files.redcap import one_row_per_patient
from bench.data.files.transposed import patients_in_rows
from bench.data.table import Reading

_MAX_LAYERS = 2  # A .zip may hold an R file, which is compressed itself.


def read_cells(
    source: Any, reading: Reading, wanted: Collection[str] = (), targets: Collection[str] = ()
) -> Cells:
    """Read a file or a data frame into unparsed cells, with one row for each patient.

    The `wanted` columns show which sheet is meant, and whether the table is transposed. `targets`
    names the outcome's columns, and is empty for new patients.
    """
    cells = _read_file(source, reading, wanted) if isinstance(source, Path) else from_frame(source)
    if not len(cells.lines):
        raise DataError("the table has a header but no rows. Export it again.")
    return one_row_per_patient(patients_in_rows(cells, reading, wanted), reading, wanted, targets)


def _read_file(path: Path, reading: Reading, wanted: Collection[str]) -> Cells:
    kind = "file"
    try:
        with ExitStack() as cleanup:
            layers = 0
            while (kind := kind_of(path)) in PACKED:
                if (layers := layers + 1) > _MAX_LAYERS:
                    raise DataError("the archive holds further archives. Unpack the table first.")
                folder = cleanup.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
                path = unpack(path, kind, Path(folder))
            return _read_kind(path, kind, reading, wanted)
    except (DataError, MemoryError, ImportError):
        raise
    except UnicodeError:
        raise DataError(
            'cannot be decoded as text. Save it as CSV (UTF-8), or set `encoding` (say, "cp1252").',
            "encoding",
        ) from None
    except BaseException as error:  # Each library has errors of its own for a damaged file.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise DataError(_failure(error, kind)) from error


def _read_kind(path: Path, kind: str, reading: Reading, wanted: Collection[str]) -> Cells:
    if kind == "text file":
        from bench.data.files.delimited import read_delimited

        return read_delimited(path, reading)
    if kind == "workbook":
        from bench.data.files.workbook import read_workbook

        return read_workbook(path, reading, wanted)
    if kind == "R file":
        from bench.data.files.rfile import read_r

        return read_r(path, reading, wanted)
    if kind == "ARFF file":
        from bench.data.files.weka import read_arff

        return read_arff(path, reading)
    return _read_parquet(path) if kind == "Parquet file" else read_labelled(path, kind, reading)


def _failure(error: BaseException, kind: str) -> str:
    """Return the message for a library's error, without guessing at a cause."""
    reason = str(error).partition("\n")[0] or type(error).__name__
    if isinstance(error, PermissionError):
        return "permission to read it is denied. Check its rights, and close it in other programs."
    if isinstance(error, OSError) and error.errno:
        return f"cannot be read ({error.strerror})."
    if "password protected" in reason or "password required" in reason:
        return "it is locked with a password. Save a copy without one."
    return f"this {kind} cannot be read ({reason}). Export it again, or save it as CSV."


def _read_parquet(path: Path) -> Cells:
    """Read a Parquet file. Factors that pandas or R wrote keep the order of their levels."""
    scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
    check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    frame = scan.collect().select(pl.exclude(r"^__index_level_\d+__$"))
    factors = [name for name, dtype in frame.schema.items() if dtype == pl.Categorical]
    if factors:
        from pyarrow.parquet import ParquetFile

        with ParquetFile(path) as file:
            if {b"pandas", b"r"} & set(file.schema_arrow.metadata or ()):
                table = file.read(factors).unify_dictionaries()
                frame = frame.with_columns(
                    with_levels(frame[name].cast(pl.String), chunk.dictionary.to_pylist())
                    for name in factors
                    for chunk in table[name].chunks[:1]
                )
    return from_frame(frame)
