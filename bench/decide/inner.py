"""Out-of-fold predictions of the training rows: all that tuning and calibration may see."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, Mask, digest
from bench.engine.fitting import FitResult
from bench.engine.jobs import Failure
from bench.engine.store import Store
from bench.outcomes import Outcome
from bench.plan.fits import Fit
from bench.plan.parts import Part
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline


class FoldFailed(Exception):
    """Raised when a config cannot predict a test fold. The message is the reason."""


def result_of(store: Store, fit: Fit) -> FitResult:
    result: FitResult | Failure = store.get(fit.key)
    if isinstance(result, Failure):
        raise FoldFailed(result.reason)
    return result


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Cross-validated predictions of a fold's training rows, with their observed outcomes."""

    outcome: Outcome
    folds: Ints  # Each row's inner fold.
    outputs: Floats

    def cross_fitted(self, learn: Callable[["OutOfFold"], Callable[[Floats], Floats]]) -> Floats:
        """Transform each fold's predictions by a function that is learnt on the other folds.

        If there is only one fold, the function is learnt on that fold itself.
        """
        if not self.folds.any():
            return learn(self)(self.outputs)
        held_out = [self.folds == fold for fold in range(self.folds.max() + 1)]
        each = np.concatenate([learn(self._only(~held))(self.outputs[held]) for held in held_out])
        together = np.empty_like(each)
        together[np.argsort(self.folds, kind="stable")] = each
        return together

    def _only(self, rows: Mask) -> "OutOfFold":
        return OutOfFold(self.outcome[rows], self.folds[rows], self.outputs[rows])


@dataclass(frozen=True, eq=False)
class InnerPredictions:
    """Reads the stored predictions of the cross-validation within one fold's training rows."""

    store: Store
    inputs: Inputs
    part: Part
    for_tuning: Callable[[Pipeline], Pipeline] = lambda pipeline: pipeline

    @cached_property
    def key(self) -> str:
        return digest(self.inputs.key, [(fold.split.key, fold.name) for fold in self.part.inner])

    @cached_property
    def fold_outcomes(self) -> list[Outcome]:
        return [self.inputs.outcome[fold.held_out.rows] for fold in self.part.inner]

    @cached_property
    def rows(self) -> Ints:
        return np.sort(np.concatenate([fold.held_out.rows for fold in self.part.inner]))

    @cached_property
    def _order(self) -> Ints:
        return np.concatenate([fold.held_out.rows for fold in self.part.inner]).argsort(stable=True)

    def fits(self, pipeline: Pipeline) -> list[Fit]:
        fitted = self.for_tuning(pipeline)
        return [Fit(self.inputs, fold.split, fitted) for fold in self.part.inner]

    def by_fold(self, pipeline: Pipeline, to_rank: bool = False) -> tuple[list[Floats], float]:
        """Return a pipeline's predictions for each inner fold, and the seconds that they took.

        With `to_rank`, a model's `decision_function` replaces its probabilities where it has fewer
        ties, as it does in scikit-learn's AUC scorer.
        """
        found, seconds = [], 0.0
        for fold, fit in zip(self.part.inner, self.fits(pipeline), strict=True):
            result = result_of(self.store, fit)
            seconds += result.seconds["fit"] + result.seconds["predict"]
            ranks = result.ranks[fold.name] if to_rank else None
            found.append(result.outputs[fold.name] if ranks is None else ranks)
        return found, seconds

    def out_of_fold(self, pipeline: Pipeline) -> OutOfFold:
        each, order = self.by_fold(pipeline)[0], self._order
        folds = np.repeat(np.arange(len(each)), [len(outputs) for outputs in each])
        return OutOfFold(self.inputs.outcome[self.rows], folds[order], np.concatenate(each)[order])
