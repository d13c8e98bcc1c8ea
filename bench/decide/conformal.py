"""Conformal prediction intervals, learnt from out-of-fold residuals of the training rows.

The residuals' centre and spread are estimated as functions of the predicted value. The limits are
the conformal quantiles of the standardised residuals, taken in each tail on its own.
"""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.inner import OutOfFold

LEVEL = 0.95
_TAIL = (1 - LEVEL) / 2
_MIN_ROWS_PER_BIN = 60
_MAX_BINS = 10
# Each bin's mean is shrunk towards the overall mean by this many rows, so that no spread is 0.
_PRIOR_ROWS = 1


@dataclass(frozen=True)
class PredictionLimits:
    """A 95% prediction interval, as distances below and above the predicted value.

    The distances are interpolated linearly between the knots, and are constant beyond them.
    """

    knots: tuple[float, ...]  # Predicted values, ascending.
    below: tuple[float, ...]
    above: tuple[float, ...]
    floor: float | None = None  # No limit is lower.

    @classmethod
    def symmetric(cls, margin: float, floor: float | None = None) -> "PredictionLimits":
        return cls((0.0,), (margin,), (margin,), floor)

    def __call__(self, predicted: Floats) -> Floats:
        """Return a lower and an upper limit for each predicted value."""
        low = predicted - np.interp(predicted, self.knots, self.below)
        high = predicted + np.interp(predicted, self.knots, self.above)
        return np.column_stack([low if self.floor is None else np.maximum(low, self.floor), high])


@dataclass(frozen=True, eq=False)
class _ErrorModel:
    """The centre and spread of the residuals, at some predicted values."""

    knots: Floats
    centres: Floats
    spreads: Floats

    @classmethod
    def learn(cls, inner: OutOfFold) -> "_ErrorModel":
        predicted, weights = inner.outputs[:, 0], inner.outcome.shares
        residuals, bins = inner.outcome.y - predicted, _bins(predicted)
        knots = np.bincount(bins, weights * predicted) / np.bincount(bins, weights)
        centres = _bin_means(residuals, bins, weights)
        deviations = np.abs(residuals - np.interp(predicted, knots, centres))
        spreads = _bin_means(deviations, bins, weights)
        if len(knots) == 1 or (reach := predicted.max() - knots[-1]) <= 0:
            return cls(knots, centres, spreads)
        # Skewed predictions go far beyond the last bin's mean, so the bins' trends are extended.
        drift, growth = np.polyfit(knots, np.column_stack([centres, spreads]), 1)[0] * reach
        last = predicted.max(), centres[-1] + drift, spreads[-1] + max(growth, 0)
        return cls(*map(np.append, (knots, centres, spreads), last))

    def __call__(self, outputs: Floats) -> Floats:
        """Return the centre and the spread for each prediction."""
        each = (self.centres, self.spreads)
        return np.column_stack([np.interp(outputs[:, 0], self.knots, values) for values in each])


def learn_limits(inner: OutOfFold, floor: float | None) -> PredictionLimits | None:
    """Learn 95% prediction limits from out-of-fold predictions.

    With under 39 rows the limits are symmetric, and with under 19 there are none.
    """
    residuals, weights = inner.outcome.y - inner.outputs[:, 0], inner.outcome.shares
    margin = _conformal_quantile(np.abs(residuals), weights, LEVEL)
    if margin is None:
        return None
    # A residual is standardised without its own fold, as a new patient's will be.
    centres, spreads = inner.cross_fitted(_ErrorModel.learn).T
    if not spreads.all():
        return PredictionLimits.symmetric(margin, floor)
    standardised = (residuals - centres) / spreads
    lower = _conformal_quantile(-standardised, weights, 1 - _TAIL)
    upper = _conformal_quantile(standardised, weights, 1 - _TAIL)
    if lower is None or upper is None:
        return PredictionLimits.symmetric(margin, floor)
    errors = _ErrorModel.learn(inner)
    # An interval always holds its own prediction.
    below = np.maximum(lower * errors.spreads - errors.centres, 0)
    above = np.maximum(upper * errors.spreads + errors.centres, 0)
    return PredictionLimits(
        tuple(errors.knots.tolist()), tuple(below.tolist()), tuple(above.tolist()), floor
    )


def _bins(predicted: Floats) -> Ints:
    """Return each row's bin. Bins are quantile groups of the predictions, with ties together."""
    count = np.clip(len(predicted) // _MIN_ROWS_PER_BIN, 1, _MAX_BINS)
    _, tied, sizes = np.unique(predicted, return_inverse=True, return_counts=True)
    midranks = sizes.cumsum() - sizes / 2
    return np.unique_inverse(midranks * count // len(predicted)).inverse_indices[tied]


def _bin_means(values: Floats, bins: Ints, weights: Floats) -> Floats:
    totals = np.bincount(bins, weights * values) + _PRIOR_ROWS * np.average(values, weights=weights)
    return np.asarray(totals / (np.bincount(bins, weights) + _PRIOR_ROWS))


def _conformal_quantile(values: Floats, weights: Floats, level: float) -> float | None:
    """Return the conformal quantile of the values, or None if there are too few for the level."""
    order = np.argsort(values)
    # The new patient counts as one more row, of mean weight.
    place = np.searchsorted(weights[order].cumsum(), level * (len(values) + 1) - 1e-9)
    return float(values[order[place]]) if place < len(values) else None
