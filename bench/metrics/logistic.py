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
    """Return the columns' coefficients, by Newton's method with step halving.

    Given a stack of matrices, it fits a regression on each, which is faster than one at a time.
    """

    def loss(logits: Floats) -> Floats:
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        return np.asarray((weights * (softplus - targets * logits)).sum(axis=-1, keepdims=True))

    across, ridge = np.ascontiguousarray(columns.swapaxes(-1, -2)), np.eye(columns.shape[-1]) / 1e12
    found = np.zeros(across.shape[:-1]) if start is None else start
    found = found[..., None, :]  # Each regression's vectors are matrices of one row.
    for _ in range(MAX_ITERATIONS):
        risks = expit(logits := found @ across + offset)
        curvature = (across * (weights * risks * (1 - risks))) @ columns + ridge
        gradient = (weights * (risks - targets)) @ columns
        step = np.linalg.solve(curvature, gradient.swapaxes(-1, -2)).swapaxes(-1, -2)
        # A step that moves no log odds by 1 cannot raise the loss, so only a longer one is tried.
        while (is_long := np.abs(moves := step @ across).max(axis=-1, keepdims=True) > 1).any():
            if not (overshoots := is_long & (loss(logits - moves) > loss(logits))).any():
                break
            step = np.where(overshoots, step / 2, step)
        found = found - step
        if np.abs(step).max() < 1e-8:
            break
    return found[..., 0, :]
