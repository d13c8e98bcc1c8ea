"""A small logistic regression. A run can need 50,000, at a tenth of a library call's cost."""

import numpy as np

from bench.arrays import Floats
from bench.metrics.sample import CLIP

_MOST_STEPS = 100


def logit(probabilities: Floats, limits: tuple[float, float] = (CLIP, 1 - CLIP)) -> Floats:
    clipped = probabilities.clip(*limits)
    return np.asarray(np.log(clipped) - np.log1p(-clipped))


def expit(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def fit_logistic(
    columns: Floats,
    targets: Floats,
    offset: Floats | float = 0.0,
    weights: Floats | float = 1.0,
    start: Floats | None = None,
) -> Floats:
    """Return the columns' coefficients, by Newton's method with step halving."""

    def loss(coefficients: Floats) -> float:
        logits = columns @ coefficients + offset
        return float((weights * (np.logaddexp(0, logits) - targets * logits)).sum())

    found = np.zeros(columns.shape[1]) if start is None else start
    current, ridge = loss(found), 1e-12 * np.eye(len(found))
    for _ in range(_MOST_STEPS):
        risks = expit(columns @ found + offset)
        curvature = (columns.T * (weights * risks * (1 - risks))) @ columns + ridge
        step = np.linalg.solve(curvature, columns.T @ (weights * (risks - targets)))
        while (after := loss(found - step)) > current + 1e-9 and np.abs(step).max() > 1e-12:
            step /= 2
        found, current = found - step, after
        if np.abs(step).max() < 1e-8:
            break
    return found
