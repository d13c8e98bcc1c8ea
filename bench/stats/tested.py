"""A board's test parts, and the predictions of several configs on one of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.decide.results import Predictions
from bench.metrics import Sample
from bench.plan.board import Board
from bench.suite.schema import Suite

# Each fold's rows also train the other folds' models, which the patients' influences do not show.
# So their variance is multiplied by 1.5 for one partition, and by up to 1.75 for many repeats,
# which average out the rest of the noise but not this part.
WIDENING, WIDENING_OF_REPEATS = 1.5, 1.75
MOST_DRAWS = 50  # Further draws of a bootstrap would hardly narrow an interval.
MOST_DF = 200  # More count as this many, here as in the views.
FEWEST_IN_A_STRATUM = 10  # With fewer, a single test set is too small for the textbook's interval.


@dataclass(frozen=True, eq=False)
class Tested:
    """Several configs' predictions for the rows of one test part, or of a pool of parts."""

    __test__ = False

    repeats: Ints
    rows: Ints
    units: Ints
    sample: Sample

    @staticmethod
    def pool(parts: Sequence["Tested"]) -> "Tested":
        columns = zip(*((part.repeats, part.rows, part.units) for part in parts), strict=True)
        repeats, rows, units = map(np.concatenate, columns)
        return Tested(repeats, rows, units, Sample.pool([part.sample for part in parts]))


class Partition:
    """How a board's rows fall into parts, strata and units. A unit is a group, or else a row."""

    def __init__(self, board: Board, suite: Suite) -> None:
        table, parts = board.table, board.parts
        self.board, self.sensitivity = board, suite.clinical.matched_sensitivity
        self.metrics, self.main = table.outcome.metrics, suite.metric
        self.strata = table.outcome.strata
        self.grouped = table.groups is not None
        groups = np.arange(len(self.strata)) if table.groups is None else table.groups
        self.units: Ints = np.unique(groups, return_inverse=True)[1]
        self.by_site = board.design.kind == "sites" and len(parts) > 1
        self.repeats = len({part.repeat for part in parts})
        self.folds = len(parts) // self.repeats
        self.digest = digest(
            table.row_ids, table.outcome.y, table.outcome.outputs, self.units,
            *(each for part in parts for each in (part.repeat, part.fold, part.rows)),
            *(() if table.outcome.weights is None else (table.outcome.weights,)),
        )  # fmt: skip

        # How often each row is tested, and how many rows and units of each stratum that is worth.
        self.turns = np.bincount(np.concatenate([p.rows for p in parts]), minlength=len(groups))
        in_strata = [self.turns * (self.strata == k) for k in range(self.strata.max() + 1)]
        self.rows_tested = np.array([_kish(turns) for turns in in_strata])
        weighted = (np.bincount(self.units, turns * table.outcome.shares) for turns in in_strata)
        self.sizes = np.array([_kish(weights) for weights in weighted])
        self.fewest = float(self.sizes[self.sizes > 0].min())
        self.whole = [len(np.unique(self.strata[p.rows])) == (self.sizes > 0).sum() for p in parts]
        # Repeated holdouts reach so many times the patients of one.
        self.reach = _kish(self.turns) * self.repeats / self.turns.sum()

        trained = sum(part.outer.train.distinct.count for part in parts)
        self.test_to_train = self.turns.sum() / max(1, trained)
        # Repeats reuse the same rows, so they add no more freedom than one partition has.
        fitting_in = min(len(parts), max(2, round(1 + 1 / self.test_to_train)))
        self.folds_df = (self.folds if self.folds > 1 else fitting_in) - 1
        self.units_df = int(np.clip(self.fewest + 1e-9 - 1, 1, MOST_DF))
        self.method, self.widening, self.df = self._variance_rule(suite.interval)
        # The metrics that each fold gets.
        self.by_fold = {
            name: metric
            for name, metric in self.metrics.items()
            if name == suite.metric
            or self.method != "patients"
            or not (metric.pooled if board.design.resamples else metric.fits_curve)
        }
        # The parts that the patients' influences are taken from.
        self.influential = slice(MOST_DRAWS if board.design.resamples else None)

    def _variance_rule(self, interval: str) -> tuple[str, float, int | None]:
        """Return where the variance comes from, the factor on it, and its degrees of freedom."""
        parts = len(self.board.parts)
        if parts == 1:
            few = self.grouped or self.fewest < FEWEST_IN_A_STRATUM
            return "single", 1.0, self.units_df if few else None
        if interval == "corrected_t":  # Nadeau and Bengio's.
            self.folds_df = min(parts - 1, MOST_DF)
            return "corrected_t", 1 + parts * self.test_to_train, self.folds_df
        if self.by_site:  # The excess is shared between the sites' spread and the patients'.
            return "sites", (WIDENING - 1) / 2, int(np.clip(sum(self.whole) - 1, 1, MOST_DF))
        own = self.turns[self.board.rows]  # An external file's rows are in no fold.
        turns = max(own.mean(), 1)
        full = WIDENING_OF_REPEATS - (WIDENING_OF_REPEATS - WIDENING) / turns
        share_tested = 1 if self.folds > 1 else _kish(own) / len(own)
        return "patients", 1 + (full - 1) * share_tested, self.units_df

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


def centred(values: Floats) -> Floats:
    """Centre each row, and scale it so that its squares sum to its variance. NaN counts as 0."""
    count = (~np.isnan(values)).sum(axis=1, keepdims=True)
    apart: Floats = (values - mean_defined(values, axis=1)[:, None]) / np.sqrt(count - 1)
    return np.nan_to_num(apart)


def _kish(weights: Ints | Floats) -> float:
    """Return how many equal weights these are worth."""
    return float(weights.sum() ** 2 / ((weights**2).sum() or 1))
