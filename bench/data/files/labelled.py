"""SPSS, Stata and SAS files."""

from pathlib import Path
from typing import Any

import polars as pl

from bench.data.faults import check_shape
from bench.data.files.cells import Cells
from bench.data.files.frames import from_frame
from bench.data.table import Reading


def read_labelled(path: Path, kind: str, reading: Reading) -> Cells:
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
    return from_frame(frame)
