"""Tables that come with the package. README.md in this folder gives their credit."""

from pathlib import Path

import numpy as np
import polars as pl

from bench.data.errors import DataError
from bench.errors import suggest

NAMES = ("breast_cancer", "breast_cancer_thinned")
TARGET, POSITIVE = "diagnosis", "malignant"
CREDIT = (
    "Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street, from the "
    "UCI Machine Learning Repository (https://doi.org/10.24432/C5DW2B), under CC BY 4.0."
)
_BENIGN_FOR_EACH_MALIGNANT = 7  # A minority of 12.5%.


def builtin_frame(name: str) -> pl.DataFrame:
    if name not in NAMES:
        raise DataError(f'no built-in table "{name}". {suggest(name, NAMES)}', "builtin")
    content = Path(__file__).with_name("breast_cancer.csv").read_bytes()
    frame = pl.read_csv(content, infer_schema_length=None)
    if name == "breast_cancer":
        return frame
    # Every benign row, and malignant rows at even steps through the file.
    kept = (frame[TARGET] != POSITIVE).to_numpy().copy()
    malignant = np.flatnonzero(~kept)
    count = int(kept.sum()) // _BENIGN_FOR_EACH_MALIGNANT
    kept[malignant[np.arange(count) * len(malignant) // count]] = True
    return frame.filter(kept)
