"""Convert class labels back to the type that they have in the user's own data."""

from contextlib import suppress
from typing import Any

import polars as pl

from bench.data.spelling import match_name
from bench.data.table import Table


def typed_labels(table: Table, frame: Any) -> tuple[Any, ...]:
    """Return the class labels as text, numbers or booleans, to match the user's outcome column.

    scikit-learn's scorers compare predictions with that column, so the types must agree. A file's
    labels get the type that pandas and polars give them when they read it.
    """
    names = table.outcome.outputs
    if _holds_text(frame, table.target):
        return names
    if {name.lower() for name in names} == {"true", "false"}:
        return tuple(name.lower() == "true" for name in names)
    for kind in (int, float):
        with suppress(ValueError):
            if len(set(numbers := tuple(map(kind, names)))) == len(names):
                return numbers
    return names


def _holds_text(frame: Any, target: str) -> bool:
    if frame is None or isinstance(frame, Table):
        return False
    if isinstance(frame, pl.LazyFrame):
        frame = frame.head(1000).collect()
    columns = {str(name): name for name in frame.columns}
    name = match_name(target, dict.fromkeys(columns))
    return name is not None and any(isinstance(cell, str) for cell in frame[columns[name]])
