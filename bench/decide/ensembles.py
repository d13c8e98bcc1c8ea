"""Picking an ensemble's members, and joining their predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats
from bench.decide.inner import FoldFailed
from bench.decide.tuning import Tuning
from bench.metrics import METRICS, default_predictions
from bench.plan.configs import Combination

_SMALLEST_LOSS = 1e-12


@dataclass(frozen=True)
class Vote:
    """A single model is a soft vote of one."""

    hard: bool = False
    weights: tuple[float, ...] | None = None

    def shares(self, members: int) -> list[float]:
        weights = self.weights or (1.0,) * members
        return [weight / sum(weights) for weight in weights]

    def __call__(self, members: Sequence[Floats]) -> Floats:
        """A hard vote's score is each class's share of the votes, so a tie calls the first."""
        if self.hard:
            one_hot = np.eye(members[0].shape[1])
            members = [one_hot[default_predictions(member)] for member in members]
        if len(members) == 1:
            return members[0]
        shares = np.average(members, axis=0, weights=self.weights)
        return np.asarray(shares.round(12) if self.hard else shares.clip(0, 1))


def stack_features(members: Sequence[Floats], free: slice) -> Floats:
    return np.hstack([member[:, free] for member in members])


def best_members(picks: list[Tuning], combination: Combination, metric: str) -> list[Tuning]:
    """Best first. A tie goes to the one that the suite lists first."""
    sign = METRICS[metric].sign
    ranked = sorted(picks, key=lambda pick: -round(sign * (pick.score or 0.0), 12))
    if combination.one_per_algorithm:
        firsts: dict[str, Tuning] = {}
        for pick in ranked:
            firsts.setdefault(pick.member.algorithm, pick)
        ranked = list(firsts.values())
    if len(ranked) < (combination.top or 0):
        raise FoldFailed(f"inner fits failed, so fewer than {combination.top} members are left")
    return ranked[: combination.top]


def vote_of(
    picks: Sequence[Tuning], pool: Sequence[object], combination: Combination, metric: str
) -> Vote:
    weights = None
    if combination.weights:
        weights = [combination.weights[pool.index(pick.member)] for pick in picks]
    elif combination.weighs_by_score:
        scores = [max(pick.score or 0.0, _SMALLEST_LOSS) for pick in picks]
        weights = [1 / loss for loss in scores] if METRICS[metric].sign < 0 else scores
    return Vote(combination.kind.endswith("hard"), tuple(weights) if weights else None)
