"""Metrics of a continuous outcome: RMSE, MAE, R², the calibration slope and the mean error."""

from functools import partial

import numpy as np

from bench.arrays import Floats
from bench.metrics.metric import CONTINUOUS, Metric
from bench.metrics.sample import Sample


def _residuals(sample: Sample) -> Floats:
    return np.asarray(sample.actual - sample.outputs[..., 0])


def _covariance(sample: Sample, first: Floats, second: Floats) -> Floats:
    # Centred first, so that a large mean costs no precision.
    first, second = (each - each.mean(axis=-1, keepdims=True) for each in (first, second))
    return sample.mean(first * second) - sample.mean(first) * sample.mean(second)


def _r2(sample: Sample) -> Floats:
    spread = _covariance(sample, sample.actual, sample.actual)
    return 1 - sample.mean(_residuals(sample) ** 2) / spread


def _slope(sample: Sample) -> Floats:
    means = sample.outputs[..., 0]
    slopes = _covariance(sample, means, sample.actual) / _covariance(sample, means, means)
    return np.where(sample.varies(means)[:, None], slopes, np.nan)


def _slope_error(sample: Sample) -> tuple[Floats, Floats]:
    """Return the calibration slope's standard error, and the effective number of rows behind it."""
    means = sample.outputs[..., 0]
    spread = _covariance(sample, means, means)
    residual = _covariance(sample, sample.actual, sample.actual) - _slope(sample) ** 2 * spread
    variance = np.maximum(residual, 0) / spread / max(len(sample.actual) - 2, 1)
    return np.sqrt(variance[:, 0]), sample.rows_carrying(means)


# All are computed on the folds' rows together. In a small fold the RMSE is biased, and R² is
# undefined for a single patient.
_measured = partial(
    Metric, pooled=True, reads="values", outcomes=(CONTINUOUS,), highest=None, floor=None
)
METRICS = (
    _measured(
        "rmse", "RMSE", lambda s: np.sqrt(s.mean(_residuals(s) ** 2)), best="lowest",
        rows_carrying=lambda s: s.rows_carrying(_residuals(s) ** 2),
    ),
    _measured(
        "mae", "MAE", lambda s: s.mean(np.abs(_residuals(s))), best="lowest",
        rows_carrying=lambda s: s.rows_carrying(np.abs(_residuals(s))),
    ),
    _measured("r2", "R²", _r2, lowest=None, highest=1.0),
    _measured(
        "calibration_slope", "calibration slope", _slope, best=1.0, lowest=None, short="Slope",
        model_error=_slope_error,
    ),
    _measured(
        "mean_error", "mean error", lambda s: s.mean(_residuals(s)), best=0.0, lowest=None,
        shown="nowhere", influence=lambda s: s.mean_influence(_residuals(s)),
    ),
)  # fmt: skip
