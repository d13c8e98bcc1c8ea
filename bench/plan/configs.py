"""A config is one combination of the matrix: preparation steps, a model and what follows it."""

from dataclasses import dataclass
from typing import Any

from bench.steps.setting import Pipeline

BASELINE = "baseline"


@dataclass(frozen=True, eq=False)
class Member:
    """One model with its preparation steps, and the hyperparameter candidates to tune over.

    A config has one such member, or several if it is an ensemble. Configs share equal members.
    """

    name: str
    algorithm: str
    candidates: tuple[Pipeline, ...]  # A grid's are in `ParameterGrid` order.
    grid: tuple[dict[str, Any], ...]  # The tuned parameters of each candidate.
    fixed: dict[str, Any]

    @property
    def is_tuned(self) -> bool:
        return len(self.candidates) > 1


@dataclass(frozen=True, eq=False)
class Combination:
    """How an ensemble selects its models and combines their predictions."""

    kind: str
    top: int | None = None
    one_per_algorithm: bool = False
    weights: tuple[float, ...] | None = None
    final: Member | None = None  # The model on top of a stack.

    @property
    def weighs_by_score(self) -> bool:
        return self.kind.startswith("weighted") and self.weights is None


@dataclass(frozen=True)
class Threshold:
    """The rule that sets the probability above which the positive class is predicted."""

    rule: str
    value: float = 0.5

    @property
    def is_learnt(self) -> bool:
        return self.rule not in ("default", "fixed")


@dataclass(frozen=True, eq=False)
class Config:
    name: str
    axes: dict[str, str]
    description: str
    members: tuple[Member, ...]
    combination: Combination | None = None
    calibration: str = "none"
    threshold: Threshold = Threshold("default")
    has_limits: bool = False  # Whether its predictions get conformal prediction intervals.

    @property
    def final(self) -> Member | None:
        """Return a stack's final model, or None if this is not a stack."""
        return self.combination.final if self.combination else None

    @property
    def is_imported(self) -> bool:
        """Return whether its predictions were made elsewhere. It then has no model to fit."""
        return not self.members

    @property
    def is_greedy(self) -> bool:
        return self.combination is not None and self.combination.kind == "greedy"

    @property
    def learns_mapping(self) -> bool:
        """Return whether it learns a calibration, a threshold or prediction limits."""
        return self.calibration != "none" or self.threshold.is_learnt or self.has_limits

    @property
    def pools_folds(self) -> bool:
        """Return whether it learns from all inner folds' predictions together, as a stack does."""
        return bool(self.final) or self.learns_mapping

    @property
    def is_score(self) -> bool:
        return not self.combination and self.members[0].candidates[0].model.entry.is_score

    @property
    def is_regression(self) -> bool:
        return not self.combination and self.members[0].candidates[0].model.entry.is_linear

    @property
    def has_fixed_risks(self) -> bool:
        """Return whether this is an existing risk score whose risks do not depend on training."""
        model = self.members[0].candidates[0].model
        return self.is_score and self.calibration == "none" and model.is_fixed

    @property
    def is_fixed(self) -> bool:
        """Return whether this is an existing risk score with nothing to learn, even a threshold."""
        return self.has_fixed_risks and not self.threshold.is_learnt

    @property
    def decides_on_members(self) -> bool:
        """Return whether even its untuned models must be cross-validated on the training rows.

        Those predictions are needed to select, weight or stack the models, or to learn a
        calibration, a threshold or a prediction interval.
        """
        joined = self.combination
        by_score = joined is not None and (joined.top is not None or joined.weighs_by_score)
        return self.pools_folds or self.is_greedy or by_score
