"""A cohort whose right reading is known, and the record of one faulty form of it."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

ROWS = 300
TIMED = {"follow_up": "months", "horizon": 24}
MEASURED = {"target": "pressure", "outcome": "continuous"}

random = np.random.default_rng(0)
AGE = random.integers(40, 91, ROWS)
MARKER = random.normal(5, 1, ROWS).round(2)
_event = random.exponential(40 * np.exp(-0.03 * (AGE - 65) - 0.4 * (MARKER - 5)))
_lost = random.uniform(10, 110, ROWS)
MONTHS = np.ceil(np.minimum(_event, _lost) * 10) / 10
DIED = (_event <= _lost).astype(int)
PRESSURE = (90 + AGE / 2 + random.normal(0, 12, ROWS)).round(1)
WEIGHTS = random.uniform(2_000, 90_000, ROWS).round(1)
NOISE = random.random(ROWS)
ROW = np.arange(ROWS)
SOME = ROW % 25 == 3  # Twelve rows, whatever their outcome.

FEATURES = {"age": AGE, "marker": MARKER}
CLASSES = pl.DataFrame({**FEATURES, "died": DIED})
FOLLOWED = CLASSES.with_columns(months=MONTHS)
MEASUREMENTS = pl.DataFrame({**FEATURES, "pressure": PRESSURE})
TIME_TO_EVENT = np.column_stack([MONTHS, DIED])


@dataclass
class Case:
    """A faulty file with its suite's keys, and the table that following the advice must give."""

    file: pl.DataFrame | str
    keys: dict = field(default_factory=dict)
    outcome: np.ndarray = field(default_factory=DIED.copy)
    features: list = field(default_factory=lambda: [AGE, MARKER])  # In any order, by any name.
    rows: np.ndarray = field(default_factory=ROW.copy)  # Those of the answer that must be left.
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    external: pl.DataFrame | None = None
    is_safe: bool | None = None  # Whether `bench init` must, or must not, apply the fix itself.


def with_cells(frame, **columns):
    return frame.with_columns(**{name: pl.Series(values) for name, values in columns.items()})


def replaced(values, rows, cell):
    """Return the values as text, with another cell in some rows."""
    return np.where(rows, cell, np.asarray(values).astype(str))


def without(values, rows):
    return np.where(rows, np.nan, values)
