"""Maps from a model's probabilities to calibrated ones, learnt from inner predictions."""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Mask
from bench.decide.inner import FoldFailed, OutOfFold
from bench.metrics import CLIP
from bench.metrics.logistic import expit, fit_logistic, logit

# The slope for predictions that inner rows do not support: nearly flat, but never reversed.
LEAST_SLOPE = 1e-3
# Where a model answers exactly 0 or 1, as KNN does, logits of 36 would flatten all the others.
CERTAINTY_MARGIN = 1e-3


@dataclass(frozen=True)
class Sigmoid:
    slope: float
    intercept: float
    limits: tuple[float, float]

    def __call__(self, probabilities: Floats) -> Floats:
        return expit(self.slope * logit(probabilities, self.limits) + self.intercept)

    @classmethod
    def learn(cls, probabilities: Floats, positive: Mask) -> "Sigmoid":
        # Platt's targets, which keep the fit finite when the classes are separated.
        cases, others = positive.sum(), (~positive).sum()
        targets = np.where(positive, (cases + 1) / (cases + 2), 1 / (others + 2))
        limits = _margin(probabilities), 1 - _margin(1 - probabilities)
        logits, ones = logit(probabilities, limits), np.ones((len(positive), 1))
        if np.ptp(logits) > 0:
            slope, intercept = fit_logistic(np.column_stack([logits, ones]), targets)
            if slope >= LEAST_SLOPE:
                return cls(float(slope), float(intercept), limits)
        return cls(LEAST_SLOPE, float(fit_logistic(ones, targets, LEAST_SLOPE * logits)[0]), limits)


@dataclass(frozen=True)
class Isotonic:
    scores: tuple[float, ...]
    risks: tuple[float, ...]

    def __call__(self, probabilities: Floats) -> Floats:
        return np.asarray(np.interp(probabilities, self.scores, self.risks))

    @classmethod
    def learn(cls, probabilities: Floats, positive: Mask) -> "Isotonic":
        from scipy.optimize import isotonic_regression

        scores, tied, counts = np.unique(probabilities, return_inverse=True, return_counts=True)
        fit = isotonic_regression(np.bincount(tied, positive) / counts, weights=counts)
        corners = np.union1d(fit.blocks[:-1], fit.blocks[1:] - 1)
        return cls(tuple(scores[corners].tolist()), tuple(fit.x[corners].clip(0, 1).tolist()))


@dataclass(frozen=True)
class Calibrator:
    """One map, or one for each class against the rest, after which rows are rescaled."""

    maps: tuple[Sigmoid | Isotonic, ...]

    def __call__(self, probabilities: Floats) -> Floats:
        if len(self.maps) == 1:
            positive = self.maps[0](probabilities[:, 1])
            return np.column_stack([1 - positive, positive])
        each = np.column_stack([to(probabilities[:, k]) for k, to in enumerate(self.maps)])
        each[~each.any(axis=1)] = 1.0
        return np.asarray(each / each.sum(axis=1, keepdims=True))


def calibrate(method: str, inner: OutOfFold) -> Calibrator:
    if not inner.outcome.varies:
        raise FoldFailed("the inner rows hold only one class, so they cannot calibrate")
    learn = Sigmoid.learn if method == "sigmoid" else Isotonic.learn
    outcome = inner.outcome
    classes = range(len(outcome.outputs))[outcome.free]
    return Calibrator(tuple(learn(inner.outputs[:, k], outcome.y == k) for k in classes))


def _margin(distances: Floats) -> float:
    """Return how far inside an end to clip, so that no two inner probabilities come to tie."""
    if distances.all():
        return CLIP
    return float(max(CLIP, min(CERTAINTY_MARGIN, distances[distances > 0].min(initial=1) / 2)))
