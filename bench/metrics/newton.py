"""Newton's method with step halving, for a loss that depends on a linear predictor."""

from collections.abc import Callable

import numpy as np

from bench.arrays import Floats

MAX_ITERATIONS = 60


def minimise(
    columns: Floats,
    loss: Callable[[Floats], float],
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    penalty: Floats | float = 0.0,
) -> Floats:
    """Return the coefficients of the columns that minimise a convex loss under a ridge penalty.

    Both functions take the rows' linear predictors. `derivatives` returns each row's residual,
    which is minus the loss's derivative, and the coefficients' information matrix.
    """

    def total(coefficients: Floats) -> float:
        return float(loss(columns @ coefficients) + penalty * coefficients @ coefficients / 2)

    found = np.zeros(columns.shape[1])
    for _ in range(MAX_ITERATIONS if len(found) else 0):
        residuals, information = derivatives(columns @ found)
        gradient = columns.T @ residuals - penalty * found
        step = np.linalg.solve(information + (penalty + 1e-14) * np.eye(len(found)), gradient)
        with np.errstate(all="ignore"):
            while np.abs(columns @ step).max() > 1 and not total(found + step) <= total(found):
                step /= 2
        found = found + step
        if not step @ gradient > 1e-10:
            break
    return found
