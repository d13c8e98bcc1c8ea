"""SPSS, Stata and SAS files. A column holds its codes, and their labels are kept beside it."""

from pathlib import Path
from typing import Any

import polars as pl

from bench.data.faults import check_shape
from bench.data.files.cells import Cells
from bench.data.files.frames import from_frame
from bench.data.spelling import clean_name
from bench.data.table import Reading

_READERS = {
    "SPSS file": "read_sav",
    "Stata file": "read_dta",
    "SAS file": "read_sas7bdat",
    "SAS transport file": "read_xport",
}
_WIDEST_MISSING_RANGE = 1000


def read_labelled(path: Path, kind: str, reading: Reading) -> Cells:
    import pyreadstat

    read: Any = getattr(pyreadstat, _READERS[kind])
    options = {"encoding": reading.encoding} if reading.encoding and "SAS" in kind else {}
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
    cells = from_frame(frame)
    for name, column in zip(frame.columns, cells.columns, strict=True):
        if label := clean_name(about.column_names_to_labels.get(name) or ""):
            cells.variable_labels[column] = label
        if labels := _value_labels(about, name, frame[name].dtype == pl.String):
            cells.value_labels[column] = labels
    return cells


def _value_labels(about: Any, name: str, is_text: bool) -> dict[float | str, str]:
    """Return a column's labels. A code declared as missing gets that label, for other files."""
    labels = {
        code: label
        for code, label in about.variable_value_labels.get(name, {}).items()
        if label.strip() and isinstance(code, str) == is_text  # Stata also labels .a to .z.
    }
    for span in about.missing_ranges.get(name, ()):
        low, high = span["lo"], span["hi"]
        codes = [low] if low == high else [code for code in labels if low <= code <= high]
        if not is_text and high - low <= _WIDEST_MISSING_RANGE:
            codes += [code for code in range(int(low), int(high) + 1) if low <= code <= high]
        labels |= {code: f"Missing: {labels.get(code, code)}" for code in codes}
    return labels
