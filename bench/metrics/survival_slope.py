"""The calibration slope of a time to event, by Cox regression or from pseudo-observations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats
from bench.metrics.cox import RiskSets
from bench.metrics.sample import CLIP

MAX_ITERATIONS = 200


class SlopeFit(NamedTuple):
    """A fitted calibration slope, with functions that compute its variance only on demand."""

    slope: float
    influences: Callable[[], Floats]  # Of each row.
    model_error: Callable[[], float]  # The standard error if the model were right.


def no_slope(rows: int) -> SlopeFit:
    """Return a fit whose slope is NaN, for rows on which no slope can be estimated."""
    return SlopeFit(np.nan, lambda: np.zeros(rows), lambda: np.nan)


def cox_slope(sets: RiskSets, x: Floats) -> SlopeFit:
    """Fit a Cox model with `x` as its only term."""
    columns = (x - x.mean())[:, None]
    (slope,) = sets.fit(columns)

    def model_error() -> float:
        information = sets.information(columns, slope * columns[:, 0]).item()
        return float(max(information, CLIP) ** -0.5)

    return SlopeFit(
        slope, lambda: sets.influences(columns, slope * columns[:, 0])[:, 0], model_error
    )


def pseudo_slope(observed: Floats, weights: Floats, x: Floats) -> SlopeFit:
    """Fit pseudo-observations on `x` by least squares, with the complementary log-log link.

    The method is Gauss and Newton's with step halving. There is no slope if it does not converge.
    """
    columns, mean = np.column_stack([x - x.mean(), np.ones(len(x))]), weights @ observed

    def fit_of(coefficients: Floats) -> tuple[Floats, Floats]:
        hazards = np.exp(np.minimum(columns @ coefficients, 5))
        return hazards, observed + np.expm1(-hazards)

    found = np.array([0, np.log(-np.log1p(-np.clip(mean / weights.sum(), CLIP, 1 - CLIP)))])
    hazards, residuals = fit_of(found)
    for _ in range(MAX_ITERATIONS):
        gradients = columns * (hazards * np.exp(-hazards))[:, None]
        information = (gradients.T * weights) @ gradients
        if np.linalg.matrix_rank(information) < 2:  # The risks separate the outcomes.
            return no_slope(len(x))
        inverse = np.linalg.inv(information)
        step, loss = inverse @ (gradients.T @ (weights * residuals)), weights @ residuals**2
        step /= max(1, np.abs(step).max())
        # Half a step is taken for as long as it is the better one, since whole ones can oscillate.
        while np.abs(step).max() >= 1e-6:
            whole, half = (weights @ fit_of(found + size * step)[1] ** 2 for size in (1, 0.5))
            if whole <= min(loss, half):
                break
            step /= 2
        if np.abs(step).max() < 1e-6:
            break
        found += step
        hazards, residuals = fit_of(found)
    else:
        return no_slope(len(x))
    influences = (gradients @ inverse[:, 0]) * weights * residuals
    error = float(np.sqrt(inverse[0, 0] * loss / weights.sum()))
    return SlopeFit(found[0], lambda: influences, lambda: error)
