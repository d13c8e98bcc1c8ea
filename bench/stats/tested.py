"""A board's test parts, and the predictions of several configs on one of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.decide.results import Predictions
from bench.metrics import Sample
from bench.plan.board import Board


@dataclass(frozen=True, eq=False)
class Tested:
    """Several configs' predictions for one test part."""

    __test__ = False

    repeat: int
    rows: Ints
    units: Ints
    sample: Sample

    @staticmethod
    def pool(parts: Sequence["Tested"]) -> "Tested":
        rows, units = (np.concatenate([getattr(p, n) for p in parts]) for n in ("rows", "units"))
        return Tested(parts[0].repeat, rows, units, Sample.pool([part.sample for part in parts]))


class Partition:
    """How a board's rows fall into parts, strata and units. A unit is a group, or else a row."""

    def __init__(self, board: Board, sensitivity: float) -> None:
        table, parts = board.table, board.parts
        self.board, self.sensitivity = board, sensitivity
        self.metrics = table.outcome.metrics
        self.strata = table.outcome.strata
        self.grouped = table.groups is not None
        groups = np.arange(len(self.strata)) if table.groups is None else table.groups
        self.units: Ints = np.unique(groups, return_inverse=True)[1]
        self.by_site = board.design.kind == "sites"
        self.repeats = len({part.repeat for part in parts})
        self.folds = len(parts) // self.repeats
        self.test_to_train = sum(len(p.rows) for p in parts) / sum(p.train_size for p in parts)
        # Repeats reuse the same rows, so they add no more freedom than one partition has.
        fitting_in = min(len(parts), max(2, round(1 + 1 / self.test_to_train)))
        self.folds_df = (self.folds if self.folds > 1 else fitting_in) - 1
        self.digest = digest(
            table.row_ids, table.outcome.y, table.outcome.outputs, self.units,
            *(each for part in parts for each in (part.repeat, part.fold, part.rows)),
        )  # fmt: skip

    @cached_property
    def units_df(self) -> int:
        return self.df_of(np.concatenate([part.rows for part in self.board.parts[: self.folds]]))

    def df_of(self, rows: Ints) -> int:
        """Return one less than the units of these rows' rarest stratum."""
        strata, units = self.strata[rows], self.units[rows]
        return max(1, min(len(np.unique(units[strata == k])) for k in np.unique(strata)) - 1)

    def sample(self, predictions: Sequence[Predictions]) -> Sample:
        """Stack several configs' predictions for the same rows."""
        return self.board.table.outcome[predictions[0].rows].sample(
            np.array([each.outputs for each in predictions]),
            np.array([each.predicted for each in predictions]),
            sensitivity=self.sensitivity,
        )


def sum_by_unit(values: Floats, units: Ints) -> Floats:
    """Sum configs by rows into configs by the units that occur."""
    order = np.argsort(units, kind="stable")
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    return np.add.reduceat(values[:, order], starts, axis=1)


def mean_defined(values: Floats, axis: int = 0) -> Floats:
    """Return the mean of what is not NaN, and NaN when nothing is."""
    return np.asarray(np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis))


def variance_defined(values: Floats, axis: int = 0) -> Floats:
    """Return the sample variance of what is not NaN."""
    count = (~np.isnan(values)).sum(axis=axis)
    squares = np.nansum((values - np.expand_dims(mean_defined(values, axis), axis)) ** 2, axis=axis)
    return np.where(count > 1, squares / (count - 1), np.nan)
