"""Works out which folds, rows and features to explain, from the suite's `[explain]` table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.arrays import Ints
from bench.data.table import Table
from bench.outcomes import Outcome
from bench.plan.board import Board
from bench.plan.parts import Part, RowSet
from bench.suite.explain import Explain

MAX_ROWS_IN_FULL = 500
SAMPLE, SAMPLE_OF_LARGE = 200, 100
LARGE_ROWS, LARGE_FEATURES = 2000, 100
HOLDOUT_REPEATS = 5
MAX_ROWS_SHUFFLED = 2000


@dataclass(frozen=True)
class FeatureSet:
    """A feature, or a named group of features, that is shuffled or left out as one."""

    name: str
    columns: tuple[int, ...]
    is_group: bool


@dataclass(frozen=True, eq=False)
class ExplainPlan:
    """The folds, rows and features to explain, for one data set under one validation design."""

    board: Board
    settings: Explain

    @property
    def table(self) -> Table:
        return self.board.table

    @cached_property
    def parts(self) -> list[Part]:
        design = self.board.design
        usual = HOLDOUT_REPEATS if design.kind in ("holdout", "bootstrap") else 1
        repeats = self.settings.repeats or (
            design.repeats if self.settings.rows == "all" else usual
        )
        return [part for part in self.board.parts if part.repeat < repeats]

    @cached_property
    def tested(self) -> Ints:
        return np.unique(np.concatenate([part.rows for part in self.parts]))

    @cached_property
    def listed(self) -> Ints:
        """Return the positions of the rows that the suite asks to explain, if they are tested."""
        wanted = self.settings.listed_rows(self.table.name)
        return self.tested[np.isin(self.table.row_ids[self.tested], wanted)]

    def rows(self, part: Part) -> Ints:
        """Return the test rows of one fold that get SHAP and LIME values."""
        return np.intersect1d(part.rows, self._chosen, assume_unique=True)

    def shuffled_rows(self, part: Part) -> Ints:
        rows = part.rows
        return rows if self.settings.rows == "all" else self._sample(rows, MAX_ROWS_SHUFFLED)

    def real_training_rows(self, part: Part) -> RowSet:
        rows, synthetic = part.outer.train.rows, self.table.synthetic
        real = rows if synthetic is None else rows[~synthetic[rows]]
        return RowSet.of(real, len(self.table.outcome))

    def patients(self, rows: Ints) -> Ints:
        """Return a patient number for each of the rows. Rows of one patient share it."""
        return rows if self.table.groups is None else self.table.groups[rows]

    @cached_property
    def feature_sets(self) -> list[FeatureSet]:
        """Return the features and groups that permutation and ablation are to measure."""
        position = {feature.name: k for k, feature in enumerate(self.table.features)}
        names = position if self.settings.features is None else self.settings.features
        alone = [
            FeatureSet(n, (position[n],), False) for n in dict.fromkeys(names) if n in position
        ]
        return alone + self.groups

    @cached_property
    def groups(self) -> list[FeatureSet]:
        """Return the named groups of which the data set has every feature."""
        position = {feature.name: k for k, feature in enumerate(self.table.features)}
        return [
            FeatureSet(name, tuple(sorted({position[member] for member in members})), True)
            for name, members in self.settings.groups.items()
            if position.keys() >= set(members)
        ]

    @cached_property
    def players(self) -> Ints:
        """Return, for each feature, the index of the SHAP or LIME value that it counts towards.

        The features of a named group share one index, since the group is explained as a whole.
        """
        firsts = np.arange(len(self.table.features))
        for group in self.groups:
            firsts[list(group.columns)] = group.columns[0]
        return np.unique_inverse(firsts).inverse_indices

    @cached_property
    def _chosen(self) -> Ints:
        settings, (rows, features) = self.settings, self.table.values.shape
        if settings.rows == "all":
            return self.tested
        if settings.sample or settings.listed_rows(self.table.name):
            size = settings.sample or 0
        elif rows > LARGE_ROWS or features > LARGE_FEATURES:
            size = SAMPLE_OF_LARGE
        else:
            size = MAX_ROWS_IN_FULL if len(self.tested) <= MAX_ROWS_IN_FULL else SAMPLE
        return np.union1d(self._sample(self.tested, size), self.listed)

    def _sample(self, rows: Ints, size: int) -> Ints:
        return stratified_sample(rows, self.table.outcome.strata, size, self.board.inputs.seed)


def population_sample(rows: Ints, outcome: Outcome, size: int, seed: int) -> Ints:
    """Return a stratified sample of the rows, drawn in proportion to any sampling weights.

    With weights, a row may be drawn more than once.
    """
    if outcome.weights is None:
        return stratified_sample(rows, outcome.strata, size, seed)
    ordered = _shuffled_within_strata(rows, outcome.strata, seed)
    ends = outcome.weights[ordered].cumsum()
    return np.sort(ordered[np.searchsorted(ends, (np.arange(size) + 0.5) / size * ends[-1])])


def stratified_sample(rows: Ints, strata: Ints, size: int, seed: int) -> Ints:
    """Return `size` of the rows, ascending, with each stratum in proportion."""
    if size >= len(rows):
        return rows
    ordered = _shuffled_within_strata(rows, strata, seed)
    return np.sort(ordered[((np.arange(size) + 0.5) * len(rows) / max(size, 1)).astype(np.int64)])


def _shuffled_within_strata(rows: Ints, strata: Ints, seed: int) -> Ints:
    shuffled = np.random.default_rng(seed).permutation(rows)
    return shuffled[np.argsort(strata[shuffled], kind="stable")]
