"""Read SPSS, Stata and SAS files, with their value labels (1 = "Male") beside the raw values."""

import codecs
import re
from pathlib import Path
from typing import Any

import polars as pl

from bench.data.errors import check_shape
from bench.data.files.cells import Cells, from_frame
from bench.data.files.time_formats import convert_times
from bench.data.spelling import clean_name
from bench.data.table import Reading

_READERS = {
    "SPSS file": "read_sav",
    "Stata file": "read_dta",
    "SAS file": "read_sas7bdat",
    "SAS transport file": "read_xport",
}
_MAX_MISSING_RANGE = 1000


def read_labelled(path: Path, kind: str, reading: Reading) -> Cells:
    """Read a file of this kind with its variable labels, value labels and dates."""
    import pyreadstat

    read: Any = getattr(pyreadstat, _READERS[kind])
    options = {"encoding": _encoding(path, kind, reading), "disable_datetime_conversion": True}
    declared = {"user_missing": True} if kind == "SPSS file" else {}
    _, about = read(path, metadataonly=True, output_format="dict", **options, **declared)
    # A transport file does not count its rows, but they all have one width.
    width = sum(about.variable_storage_width.values())
    check_shape(about.number_rows or path.stat().st_size // max(width, 1), about.number_columns)
    frame, _ = read(path, output_format="polars", **options)
    singles = [name for name, form in about.readstat_variable_types.items() if form == "float"]
    frame = frame.with_columns(
        frame[name].cast(pl.Float32) for name in singles if frame[name].dtype.is_float()
    )
    package = kind.split()[0]
    frame = frame.with_columns(
        convert_times(frame[name], package, display_format or "")
        for name, display_format in about.original_variable_types.items()
    )
    cells = from_frame(frame)
    for name, column in zip(frame.columns, cells.columns, strict=True):
        if label := clean_name(about.column_names_to_labels.get(name) or ""):
            cells.variable_labels[column] = label
        if labels := _value_labels(about, name, frame[name].dtype == pl.String):
            cells.value_labels[column] = labels
    return cells


def _encoding(path: Path, kind: str, reading: Reading) -> str | None:
    """Return the encoding that overrides the file's own, under a name that iconv knows."""
    if reading.encoding is None:
        return None
    if "SAS" not in kind and reading.is_inherited("encoding") and reading.separator != "":
        return None  # It was set for a text file, and this file states its own.
    with path.open("rb") as file:
        if re.match(rb"<stata_dta><header><release>(?!117)", file.read(40)):
            return None  # Stata 14 and later always write UTF-8.
    return codecs.lookup(reading.encoding).name.removesuffix("-sig").replace("_", "-")


def _value_labels(about: Any, name: str, is_text: bool) -> dict[float | str, str]:
    """Return a column's value labels.

    A user-defined missing code gets the label "Missing", so that it is missing in new data too.
    """
    labels = {
        code: label
        for code, label in about.variable_value_labels.get(name, {}).items()
        if label.strip() and isinstance(code, str) == is_text  # Stata also labels .a to .z.
    }
    for span in about.missing_ranges.get(name, ()):
        low, high = span["lo"], span["hi"]
        codes = [low] if low == high else [code for code in labels if low <= code <= high]
        if not is_text and high - low <= _MAX_MISSING_RANGE:
            codes += [code for code in range(int(low), int(high) + 1) if low <= code <= high]
        labels |= {code: f"Missing: {labels.get(code, code)}" for code in codes}
    return labels
