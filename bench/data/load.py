"""A suite's data set to a Table."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from bench.data.table import Feature, Table
from bench.errors import BenchError
from bench.suite.schema import Suite


class Absent(BenchError):
    """A data set's file is not on this machine. The message says how to get it."""


def load_table(suite: Suite, name: str) -> Table:
    spec = suite.datasets[name]
    if spec.builtin:
        path = Path(__file__).parent / "builtin" / "breast_cancer.csv"
    elif spec.file:
        path = Path(os.environ.get("BENCH_DATA", ".")) / spec.file
    else:
        path = suite.origin.folder / str(spec.path)
    if not path.exists():
        raise Absent(f"{path} is absent. Get it with: bench fetch {suite.origin.source}")
    frame = pl.read_csv(path, infer_schema_length=None, null_values=["?", "NA", "N/A"])
    frame = frame.rename(str.strip).drop(spec.drop)
    target = spec.target or "diagnosis"
    rows = np.arange(frame.height)
    if spec.builtin == "breast_cancer_thinned":
        malignant = np.flatnonzero((frame[target] == "malignant").to_numpy())
        rows = np.setdiff1d(rows, np.setdiff1d(malignant, malignant[np.arange(51) * 212 // 51]))
        frame = frame[rows]
    outcome = frame[target].cast(pl.String).to_list()
    classes = sorted(set(outcome), key=lambda label: (label == str(spec.positive), label))
    features, columns = [], []
    for column in frame.drop(target):
        if column.dtype.is_numeric():
            binary = column.drop_nulls().n_unique() == 2
            features.append(Feature(column.name, "binary" if binary else "number"))
        else:
            column = column.cast(pl.String)
            levels = tuple(column.drop_nulls().unique().sort())
            features.append(Feature(column.name, "category", levels))
            column = column.cast(pl.Enum(levels)).to_physical()
        columns.append(column.cast(pl.Float64).to_numpy())
    labels = np.array([classes.index(label) for label in outcome])
    values = np.ascontiguousarray(np.column_stack(columns))
    return Table(name, tuple(features), values, target, tuple(classes), labels, rows, path.name)
