"""A polars or pandas frame to cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from bench.data.faults import DataError, check_shape
from bench.data.files.cells import Cells, from_columns


def from_frame(frame: Any) -> Cells:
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
    return from_series([str(name) for name in frame.columns], columns)


def from_series(names: Sequence[str], columns: Sequence[pl.Series]) -> Cells:
    cells = from_columns(names, columns, np.arange(len(columns[0]) if columns else 0) + 1)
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
