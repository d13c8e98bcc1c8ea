"""The test predictions of several configs, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.results import Board, Predictions


@dataclass(frozen=True, eq=False)
class Tested:
    """One test part."""

    __test__ = False

    repeat: int
    rows: Ints
    labels: Ints
    units: Ints  # Rows of one unit depend on each other: a group, or else the row alone.
    probabilities: Floats  # Configs by rows by classes.
    predicted: Ints  # Configs by rows.


def stack(predictions: Sequence[Predictions]) -> tuple[Floats, Ints]:
    return (
        np.array([each.probabilities for each in predictions]),
        np.array([each.predicted for each in predictions]),
    )


def units_of(board: Board) -> Ints:
    """A number for each row of the table, from 0 and without gaps."""
    groups = board.table.groups
    if groups is None:
        return np.arange(len(board.table.labels))
    return np.unique(groups, return_inverse=True)[1]


def sum_by_unit(values: Floats, units: Ints) -> Floats:
    """From configs by rows to configs by the units that occur."""
    order = np.argsort(units, kind="stable")
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    return np.add.reduceat(values[:, order], starts, axis=1)


def mean_defined(values: Floats, axis: int = 0) -> Floats:
    """The mean of what is not NaN, and NaN when nothing is."""
    return np.asarray(np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis))


def variance_defined(values: Floats, axis: int = 0) -> Floats:
    count = (~np.isnan(values)).sum(axis=axis)
    squares = np.nansum((values - np.expand_dims(mean_defined(values, axis), axis)) ** 2, axis=axis)
    return np.where(count > 1, squares / (count - 1), np.nan)
