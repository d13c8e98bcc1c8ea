"""The results of each config in each fold, which are then scored and stored."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bench.arrays import Floats, Ints
from bench.decide.calibration import Calibrator
from bench.decide.conformal import PredictionLimits


@dataclass(frozen=True, eq=False)
class Predictions:
    """One config's predictions and predicted classes for some rows of the table."""

    rows: Ints  # Ascending positions in the table.
    outputs: Floats  # Rows by outputs.
    predicted: Ints  # Positions in the table's classes, after the threshold.

    def take(self, positions: Ints) -> "Predictions":
        return Predictions(*(each.take(positions, axis=0) for each in vars(self).values()))


@dataclass(frozen=True)
class Candidate:
    params: dict[str, Any]
    inner_score: float | None  # None when one of its inner fits failed.
    chosen: bool


@dataclass(frozen=True)
class MemberResult:
    """The details of one fitted model in one fold, such as its chosen hyperparameters.

    It is a config's only model, or one of the models in its ensemble.
    """

    model: str
    params: dict[str, Any]  # Those that the suite set, with the tuned ones as chosen.
    candidates: tuple[Candidate, ...] = ()  # Empty when nothing was tuned.
    inner_score: float | None = None
    weight: float | None = None  # Its share of a vote.
    counts_before: tuple[int, ...] = ()  # Training rows of each class that reached the resampler.
    counts_after: tuple[int, ...] = ()
    outliers_removed: int = 0
    selected: tuple[int, ...] | None = None  # Positions in the features; None without a selector.
    importances: Floats | None = None  # The model's own, one for each feature.
    importance_kind: str = ""  # "importance" or "coefficient".


@dataclass(frozen=True)
class FoldResult:
    """One config's predictions and decisions in one fold. Either `test` or `failure` is set."""

    test: Predictions | None = None
    failure: str | None = None
    train: Predictions | None = None
    validation: Predictions | None = None  # The validation part, or the inner folds together.
    validates_ranks: bool = False  # Whether only the order of those predictions has a meaning.
    threshold: float | None = None  # None unless there are two classes.
    limits: PredictionLimits | None = None
    calibrator: Calibrator | None = None
    members: tuple[MemberResult, ...] = ()
    # The seconds of "tune", "prepare", "fit" and "predict", as measured when they were computed.
    timings: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ConfigResult:
    name: str  # The reference config is named "baseline".
    axes: dict[str, str]  # A value for each of `AXES`.
    description: str  # What it does, in a phrase, for a Methods paragraph.
    folds: tuple[FoldResult, ...] = ()  # In the order of `Board.parts`; empty when skipped.
    skipped: str | None = None  # Why it cannot run on this data set.
    is_score: bool = False
    is_fixed: bool = False  # Whether it is a score that no training row changes.
    has_fixed_risks: bool = False  # The same, except that its threshold may be learnt.
    is_imported: bool = False  # Whether its predictions were made elsewhere.
    methods: tuple[str, ...] = ()  # The sentences that Methods states about its models.

    @property
    def risks_from(self) -> tuple[str, ...]:
        """Return a key that is equal for configs that differ only in their threshold."""
        return tuple(value for axis, value in self.axes.items() if axis != "threshold")

    @cached_property
    def is_complete(self) -> bool:
        return bool(self.folds) and all(fold.test is not None for fold in self.folds)

    @property
    def reason(self) -> str | None:
        """Return why it was skipped, or why its first failed fold failed."""
        return self.skipped or next((fold.failure for fold in self.folds if not fold.test), None)
