"""Choose the models of an ensemble, and combine their predictions by voting or stacking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.decide.inner import FoldFailed
from bench.decide.tuning import Tuning
from bench.metrics import Metric, default_predictions
from bench.plan.configs import Combination, Config
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline

_SMALLEST_LOSS = 1e-12


@dataclass(frozen=True)
class Vote:
    """An average of predictions. A single model is a soft vote of one."""

    hard: bool = False
    weights: tuple[float, ...] | None = None

    def shares(self, members: int) -> list[float]:
        weights = self.weights or (1.0,) * members
        return [weight / sum(weights) for weight in weights]

    def __call__(self, members: Sequence[Floats]) -> Floats:
        """Average the models' predictions. A hard vote gives each class its share of the votes."""
        if self.hard:
            one_hot = np.eye(members[0].shape[1])
            members = [one_hot[default_predictions(member)] for member in members]
        if len(members) == 1:
            return members[0]
        shares = average(np.array(members), self.weights)
        return shares.round(12) if self.hard else shares


@dataclass(frozen=True, eq=False)
class Stack:
    """A stacked ensemble's final model, and the base models' predictions that it trains on."""

    inputs: Inputs
    final: Pipeline


def stack_features(members: list[Floats], free: slice) -> Floats:
    return np.hstack([member[:, free] for member in members])


def average(members: Floats, weights: Any) -> Floats:
    """Return the weighted mean of several models' predictions, kept within their range.

    The clipping only removes rounding error.
    """
    mean = np.average(members, axis=0, weights=weights)
    return np.asarray(mean.clip(members.min(axis=0), members.max(axis=0)))


def best_members(pool: list[Tuning], combination: Combination, metric: Metric) -> list[Tuning]:
    """Return an ensemble's `top` models with the best cross-validated score, best first.

    A tie goes to the model that the suite lists first.
    """
    ranked = sorted(pool, key=lambda tuning: -round(metric.sign * (tuning.score or 0.0), 12))
    if combination.one_per_algorithm:
        firsts: dict[str, Tuning] = {}
        for tuning in ranked:
            firsts.setdefault(tuning.member.algorithm, tuning)
        ranked = list(firsts.values())
    if len(ranked) < (combination.top or 0):
        raise FoldFailed(
            f"the ensemble needs {combination.top} models, but only {len(ranked)} could be fitted "
            "on the inner folds. Fix or remove the models that fail, or lower `top`"
        )
    return ranked[: combination.top]


def vote_of(members: list[Tuning], config: Config, metric: Metric) -> Vote:
    """Return how a config averages its models: equally, by given weights, or by their scores."""
    if (combination := config.combination) is None:
        return Vote()
    weights = []
    if combination.weights:
        weights = [combination.weights[config.members.index(m.member)] for m in members]
    elif combination.weighs_by_score:
        weights = [max(m.score or 0.0, _SMALLEST_LOSS) for m in members]
        weights = [1 / loss for loss in weights] if metric.sign < 0 else weights
    return Vote(combination.kind.endswith("hard"), tuple(weights) or None)
