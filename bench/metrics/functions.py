"""Turns any function of the observed and the predicted outcomes into a metric's formula."""

import inspect
import warnings
from collections.abc import Callable
from math import ceil
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Floats, Ints
from bench.metrics.sample import Sample

Reads = Literal["class", "probability", "value"]

# Rounding to whole copies of this size adds about 1% to a bootstrap's variance.
_MIN_MEAN_COPIES = 4


def takes_sample_weight(function: Callable[..., Any]) -> bool:
    try:
        return "sample_weight" in inspect.signature(function).parameters
    except ValueError:  # Compiled functions may have no signature.
        return False


def score_function(function: Callable[..., Any], reads: Reads, sample: Sample) -> Floats:
    """Return `function(y_true, y_pred)` for each candidate (rows) and each weighting (columns).

    A row is repeated as often as its weight says, as in a bootstrap sample. Fractional weights are
    passed as `sample_weight` if the function takes that, and are otherwise rounded.
    """
    predictions = _predictions(reads, sample)
    values = np.full((len(predictions), sample.weights.shape[1]), np.nan)
    can_weigh = takes_sample_weight(function)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A library would warn in each of hundreds of samples.
        for column, weights in enumerate(sample.weights.T):
            if not np.isfinite(weights).all() or not weights.any():
                continue
            if can_weigh and (weights % 1).any():
                rows = np.flatnonzero(weights)
                options = {"sample_weight": weights[rows]}
            else:
                rows, options = _repeated_rows(weights), {}
            for candidate, own in enumerate(predictions):
                values[candidate, column] = _call(function, sample.actual[rows], own[rows], options)
    return values


def _predictions(reads: Reads, sample: Sample) -> NDArray[Any]:
    """Return each candidate's `y_pred`. Only three classes or more give a column for each."""
    if reads == "class":
        return sample.predicted
    return sample.outputs if sample.classes > 2 else sample.outputs[..., -1]


def _repeated_rows(weights: Floats) -> Ints:
    """Return each row's position as often as its weight says, by systematic rounding."""
    fractional = weights[weights % 1 > 0]
    scale = ceil(_MIN_MEAN_COPIES / max(fractional.mean(), 1)) if len(fractional) else 1
    ends = np.floor(np.cumsum(weights * scale) + 0.5).astype(np.int64)
    return np.repeat(np.arange(len(weights)), np.diff(ends, prepend=0))


def _call(
    function: Callable[..., Any], actual: Any, predicted: Any, options: dict[str, Floats]
) -> float:
    """Return the function's value, or NaN where it is undefined."""
    has_one_outcome = (actual == actual[0]).all()
    try:
        value = function(actual, predicted, **options)
    except ZeroDivisionError:
        return np.nan
    except (ValueError, IndexError):
        if has_one_outcome:
            return np.nan
        raise
    if not isinstance(value, Real) and getattr(value, "ndim", None) != 0:
        raise TypeError(f"it returned a {type(value).__name__}, and not one number")
    return float(value)
