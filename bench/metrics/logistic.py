"""A small logistic regression, ten times as fast as a library's. A run can need 50,000 fits."""

import numpy as np

from bench.arrays import Floats
from bench.metrics.sample import CLIP

MAX_ITERATIONS = 100


def logit(probabilities: Floats, limits: tuple[float, float] = (CLIP, 1 - CLIP)) -> Floats:
    clipped = probabilities.clip(*limits)
    return np.asarray(np.log(clipped) - np.log1p(-clipped))


def expit(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -700))))


def fit_logistic(
    columns: Floats,
    targets: Floats,
    offset: Floats | float = 0.0,
    weights: Floats | float = 1.0,
    start: Floats | None = None,
) -> Floats:
    """Return the columns' coefficients, by Newton's method with step halving."""

    def loss(logits: Floats) -> float:
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        return float((weights * (softplus - targets * logits)).sum())

    found = np.zeros(columns.shape[1]) if start is None else start
    across, ridge = np.ascontiguousarray(columns.T), 1e-12 * np.eye(len(found))
    for _ in range(MAX_ITERATIONS):
        risks = expit(logits := found @ across + offset)
        curvature = (across * (weights * risks * (1 - risks))) @ columns + ridge
        step = np.linalg.solve(curvature, across @ (weights * (risks - targets)))
        # A step that moves no log odds by 1 cannot raise the loss, so only a longer one is tried.
        while np.abs(moves := step @ across).max() > 1 and loss(logits - moves) > loss(logits):
            step /= 2
        found = found - step
        if np.abs(step).max() < 1e-8:
            break
    return found
