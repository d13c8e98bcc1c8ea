"""Probability calibration, learnt from out-of-fold predictions of the training rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Mask
from bench.decide.inner import FoldFailed, OutOfFold
from bench.metrics import CLIP
from bench.metrics.logistic import expit, fit_logistic, logit
from bench.outcomes import Outcome
from bench.outcomes.time_to_event import rising

# The smallest calibration slope. Useless predictions are flattened, but never reversed.
MIN_SLOPE = 1e-3
# Probabilities of exactly 0 or 1, as KNN gives, are clipped by this much. Clipped by machine
# precision alone, their logits of 36 would dominate the fit.
CERTAINTY_MARGIN = 1e-3


@dataclass(frozen=True)
class Sigmoid:
    """Platt scaling: a logistic regression on the logit of the predicted probability."""

    slope: float
    intercept: float
    limits: tuple[float, float]

    def __call__(self, probabilities: Floats) -> Floats:
        distinct, positions = np.unique_inverse(probabilities)
        calibrated = expit(self.slope * logit(distinct, self.limits) + self.intercept)
        return _strictly_increasing(calibrated)[positions]

    @classmethod
    def learn(cls, probabilities: Floats, positive: Mask, weights: Floats) -> "Sigmoid":
        # Platt's targets, which keep the fit finite when the classes are separated.
        cases, others = weights @ positive, weights @ ~positive
        targets = np.where(positive, (cases + 1) / (cases + 2), 1 / (others + 2))
        limits = _margin(probabilities), 1 - _margin(1 - probabilities)
        logits, ones = logit(probabilities, limits), np.ones((len(positive), 1))
        if np.ptp(logits) > 0:
            slope, intercept = fit_logistic(np.column_stack([logits, ones]), targets, 0, weights)
            if slope >= MIN_SLOPE:
                return cls(float(slope), float(intercept), limits)
        (intercept,) = fit_logistic(ones, targets, MIN_SLOPE * logits, weights)
        return cls(MIN_SLOPE, float(intercept), limits)


@dataclass(frozen=True)
class Isotonic:
    """Isotonic calibration: a non-decreasing, piecewise linear function of the probability."""

    scores: tuple[float, ...]
    risks: tuple[float, ...]

    def __call__(self, probabilities: Floats) -> Floats:
        return np.asarray(np.interp(probabilities, self.scores, self.risks))

    @classmethod
    def learn(cls, probabilities: Floats, positive: Mask, weights: Floats) -> "Isotonic":
        from scipy.optimize import isotonic_regression

        scores, tied = np.unique_inverse(probabilities)
        counts = np.bincount(tied, weights)
        fit = isotonic_regression(np.bincount(tied, positive * weights) / counts, weights=counts)
        corners = np.union1d(fit.blocks[:-1], fit.blocks[1:] - 1)
        return cls(tuple(scores[corners].tolist()), tuple(fit.x[corners].clip(0, 1).tolist()))


@dataclass(frozen=True)
class Calibrator:
    """A probability calibrator.

    `maps` has one calibration function for a binary outcome, and otherwise one for each class or
    for each of the `times` by which a risk is predicted.
    """

    maps: tuple[Callable[[Floats], Floats], ...]
    times: tuple[float, ...] = ()

    def __call__(self, probabilities: Floats) -> Floats:
        if len(self.maps) == 1:
            positive = self.maps[0](probabilities[:, 1])
            return np.column_stack([1 - positive, positive])
        each = np.column_stack([to(probabilities[:, k]) for k, to in enumerate(self.maps)])
        if self.times:
            return rising(np.where(np.isnan(probabilities), np.nan, each), self.times)
        each[~each.any(axis=1)] = 1.0
        return np.asarray(each / each.sum(axis=1, keepdims=True))

    def sigmoids(self, outcome: Outcome) -> dict[str, Sigmoid]:
        """Return the Platt scalings among the maps, by the name of their class or horizon."""
        named = zip(outcome.reported_outputs, self.maps, strict=False)
        return {name: each for name, each in named if isinstance(each, Sigmoid)}


def calibrate(method: str, inner: OutOfFold) -> Calibrator:
    """Learn a "sigmoid" or "isotonic" calibrator from out-of-fold predictions."""
    outcome, maps = inner.outcome, []
    if not outcome.varies:
        raise FoldFailed(
            f"the training rows held out for calibration have only {outcome.unvaried}. "
            "Add rows with the rarer outcome, or remove the calibration"
        )
    learn = Sigmoid.learn if method == "sigmoid" else Isotonic.learn
    given, happened, weights = np.nan_to_num(inner.outputs), outcome.perfect == 1, outcome.known
    for k in range(len(outcome.outputs))[slice(None) if outcome.times else outcome.free]:
        rows = weights[:, k] > 0
        maps.append(learn(given[rows, k], happened[rows, k], weights[rows, k]))
    return Calibrator(tuple(maps), outcome.times)


def _strictly_increasing(probabilities: Floats) -> Floats:
    """Break the ties that clipping and rounding leave in sorted probabilities, to keep the AUC.

    A tied value moves to the next floating-point number, whose bits are the next integer.
    """
    bits, steps = probabilities.view(np.int64), np.arange(len(probabilities))
    parted = np.maximum.accumulate(bits - steps) + steps
    highest = np.float64(1).view(np.int64) - steps[::-1]
    return np.asarray(np.minimum(parted, highest).view(np.float64))


def _margin(distances: Floats) -> float:
    """Return how far from 0 or 1 to clip probabilities, given their distances from that end.

    The margin stays below the smallest positive distance, so clipping ties no inner predictions.
    """
    if distances.all():
        return CLIP
    return float(max(CLIP, min(CERTAINTY_MARGIN, distances[distances > 0].min(initial=1) / 2)))
