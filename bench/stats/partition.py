"""How a validation design's test rows are structured, and how variances are estimated for it.

The rows fall into parts (test folds), strata (usually the classes) and units. A unit is an
independent observation: a group of rows, such as a patient's, or else one row. A subgroup or a site
gets a partition of its own rows, and is measured by the same code as all rows.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, Mask, digest
from bench.decide.results import Predictions
from bench.metrics import Metric, Sample
from bench.plan.board import Board
from bench.suite.schema import Suite

# Each fold's rows also train the other folds' models, which the patients' influences do not show.
# So their variance is multiplied by 1.5 for one partition, and by up to 1.75 for many repeats,
# which average out the rest of the noise but not this part.
WIDENING, WIDENING_OF_REPEATS = 1.5, 1.75
# At a fixed threshold, the predicted classes also move with the training rows' prevalence.
CLASS_WIDENING = 2.0
MAX_BOOTSTRAP_PARTS = 50  # Influences from further parts would hardly narrow an interval.
MAX_DF = 200  # More degrees of freedom count as this many, here as in the views.
MIN_PATIENTS = 10  # With fewer in a stratum, a test set is too small for the textbook's interval.


class Partition:
    """The test rows of one validation design, with the method that estimates their variances.

    `method` says where variances come from: between "patients", also between "sites", between folds
    ("corrected_t"), or from a "single" test set. `widening` multiplies a variance to allow for the
    randomness of training, and `class_widening` does so for a proportion such as sensitivity.
    """

    def __init__(self, board: Board, suite: Suite) -> None:
        table, parts = board.table, board.parts
        self.board, self.sensitivity = board, suite.clinical.matched_sensitivity
        self.metrics, self.main = table.outcome.metrics, suite.metric
        self.strata = table.outcome.strata
        self.grouped = table.groups is not None
        groups = np.arange(len(self.strata)) if table.groups is None else table.groups
        self.units: Ints = np.unique(groups, return_inverse=True)[1]
        self.repeats = len({part.repeat for part in parts})
        self.folds = len(parts) // self.repeats
        self.by_site = board.design.kind == "sites" and len(parts) > 1
        has_fixed_folds = board.design.kind == "kfold" and table.folds is not None
        # Nothing makes sites or the user's own folds alike in size, so their means are weighted.
        self.weighs_parts = self.by_site or has_fixed_folds
        # The parts that the patients' influences are taken from.
        self.influential = slice(MAX_BOOTSTRAP_PARTS if board.design.resamples else None)
        self._count([part.rows for part in parts])

        trained = sum(part.outer.train.distinct.count for part in parts)
        self.test_to_train = self.times_tested.sum() / max(1, trained)
        self.method = "sites" if self.by_site else "patients"
        self.widening, self.class_widening = self._widenings()
        if suite.interval == "corrected_t":  # Nadeau and Bengio's.
            self.method, self.widening = "corrected_t", 1 + len(parts) * self.test_to_train
        if len(parts) == 1:
            self._become_single()

    def subset(self, members: Mask, metrics: dict[str, Metric]) -> "Partition | None":
        """Return the partition of a subgroup's or a site's rows, or None if none was tested.

        `members` marks those rows in the table. The variance method is kept, unless they all lie in
        one test fold.
        """
        rows = [tested[members[tested]] for tested in self.rows]
        rows = [each for each in rows if len(each)]
        if not rows:
            return None
        subset = copy(self)
        subset.metrics = metrics
        subset._count(rows)
        if len(rows) == 1:
            subset._become_single()
        return subset

    @cached_property
    def digest(self) -> str:
        """Return a hash of the rows, their outcomes and their assignment to test folds."""
        table, parts = self.board.table, self.board.parts
        return digest(
            table.row_ids, table.outcome.y, table.outcome.outputs, self.units,
            *(each for part in parts for each in (part.repeat, part.fold, part.rows)),
            *(() if table.outcome.weights is None else (table.outcome.weights,)),
        )  # fmt: skip

    @property
    def df(self) -> int | None:
        """Return the variance's degrees of freedom, or None for the normal distribution."""
        if self.method == "single":
            return self.units_df if self.grouped or self.smallest_stratum < MIN_PATIENTS else None
        return self.units_df if self.method == "patients" else self.parts_df

    @property
    def units_df(self) -> int:
        """Return the degrees of freedom of a variance between patients."""
        return int(np.clip(self.smallest_stratum + 1e-9 - 1, 1, MAX_DF))

    @property
    def parts_df(self) -> int:
        """Return the degrees of freedom of a variance between test folds or sites."""
        parts = len(self.rows)
        if self.by_site:
            sizes = np.array([len(rows) for rows in self.rows], dtype=float)
            comparable = sizes[self.has_all_strata] if sum(self.has_all_strata) > 1 else sizes
            # Equal sites give their number less one. One that is far smaller counts for little.
            sites = np.sqrt(comparable).sum() ** 2 / comparable.sum()
            return int(np.clip(round(sites) - 1, 1, MAX_DF))
        if self.method == "corrected_t":
            return min(parts - 1, MAX_DF)
        # Repeats reuse the same rows, so they add no more freedom than one partition has.
        fitting_in = min(parts, max(2, round(1 + 1 / self.test_to_train)))
        return (self.folds if self.folds > 1 else fitting_in) - 1

    @property
    def further_widening(self) -> float:
        """Return the extra factor on the variance of a metric of predicted classes, such as F1."""
        if self.by_site:  # The mix of sites moves the training rows as much as the test rows.
            return self.class_widening / (1 + self.widening)
        share_tested = (self.class_widening - 1) / (CLASS_WIDENING - 1)
        return self.class_widening / (1 + (WIDENING - 1) * share_tested)

    @property
    def fold_metrics(self) -> dict[str, Metric]:
        """Return the metrics that are also stored for each single fold.

        Slow ones that mean little in a small fold, such as the calibration slope, are left out.
        """
        resamples = self.board.design.resamples
        return {
            name: metric
            for name, metric in self.metrics.items()
            if name == self.main
            or self.method != "patients"
            or not (metric.pooled if resamples else metric.fits_curve)
        }

    def patients(self, tests: Floats) -> Floats:
        """Convert a count of test predictions, over all repeats, into one of distinct patients."""
        return np.asarray(tests / self.repeats * self.reach)

    def part_weights(self, metric: Metric, samples: Sequence[Sample]) -> Floats:
        """Return each test fold's weight in a metric's mean. Only sites and fixed folds differ."""
        if not self.weighs_parts:
            return np.ones(len(samples))
        return np.array([metric.weight_of(sample) for sample in samples])

    def sample(self, predictions: Sequence[Predictions]) -> Sample:
        """Stack several configs' predictions for the same rows."""
        return self.board.table.outcome[predictions[0].rows].sample(
            np.array([each.outputs for each in predictions]),
            np.array([each.predicted for each in predictions]),
            sensitivity=self.sensitivity,
        )

    def _count(self, rows: list[Ints]) -> None:
        """Store each test fold's rows, and compute the effective sample size of each stratum."""
        self.rows = rows
        self.times_tested = np.bincount(np.concatenate(rows), minlength=len(self.strata))
        each_stratum = range(self.strata.max() + 1)
        tests = [self.times_tested * (self.strata == stratum) for stratum in each_stratum]
        sampling_weights = self.board.table.outcome.shares
        self.rows_in_strata = np.array([effective_count(each) for each in tests])
        self.units_in_strata = np.array(
            [effective_count(np.bincount(self.units, each * sampling_weights)) for each in tests]
        )
        present = self.units_in_strata[self.units_in_strata > 0]
        self.smallest_stratum = float(present.min())
        self.has_all_strata = [len(np.unique(self.strata[each])) == len(present) for each in rows]
        # How many times more distinct patients all repeats test than one does. It is 1 for k-fold.
        self.reach = effective_count(self.times_tested) * self.repeats / self.times_tested.sum()
        self.clustering = self._clustering() if self.grouped else None

    def _clustering(self) -> float:
        """Return the outcome's design effect: how much groups inflate the variance of its mean."""
        tested = self.times_tested > 0
        outcome = self.board.table.outcome[tested].perfect[:, 0]
        deviations = outcome - outcome.mean()
        sizes = np.bincount(self.units[tested])
        largest = (sizes**2).sum() / sizes.sum()  # As when a group's rows are copies.
        if not deviations.any():
            return float(largest)
        effect = (np.bincount(self.units[tested], deviations) ** 2).sum() / (deviations**2).sum()
        return float(np.clip(effect, 1, largest))

    def _widenings(self) -> tuple[float, float]:
        if self.by_site:  # The excess is shared between the sites' spread and the patients'.
            return (WIDENING - 1) / 2, CLASS_WIDENING
        tests = self.times_tested[self.board.rows]  # An external file's rows are in no fold.
        full = WIDENING_OF_REPEATS - (WIDENING_OF_REPEATS - WIDENING) / max(tests.mean(), 1)
        share_tested = 1 if self.folds > 1 else effective_count(tests) / len(tests)
        return 1 + (full - 1) * share_tested, 1 + (CLASS_WIDENING - 1) * share_tested

    def _become_single(self) -> None:
        self.method, self.widening, self.class_widening = "single", 1.0, 1.0
        self.by_site = self.weighs_parts = False


def effective_count(weights: Ints | Floats) -> float:
    """Return Kish's effective sample size for these weights."""
    return float(weights.sum() ** 2 / ((weights**2).sum() or 1))
