"""Confidence limits from an estimate and its variance. The views add those of proportions."""

from functools import cache
from statistics import NormalDist

import numpy as np

from bench.arrays import Floats
from bench.metrics import Metric

LEVEL = 0.95


@cache
def t_quantile(df: int | None, level: float = LEVEL) -> float:
    """Return the two-sided quantile of the t distribution, or of the normal one without `df`.

    Importing SciPy for this would add 0.15 s to every run.
    """
    if df is None:
        return NormalDist().inv_cdf((1 + level) / 2)
    nodes, weights = _quadrature()

    def area(angle: float) -> float:
        # With t = sqrt(df) tan(angle), the density is a power of the cosine.
        return float(angle * weights @ np.cos(angle * nodes) ** (df - 1))

    angle, wanted = 0.0, level * area(np.pi / 2)
    while (step := (wanted - area(angle)) / np.cos(angle) ** (df - 1)) > 1e-10:
        angle += step  # The area is concave, so Newton's method never overshoots.
    return float(np.sqrt(df) * np.tan(angle + step))


@cache
def _quadrature() -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(64)
    return (nodes + 1) / 2, weights / 2


def symmetric_limits(metric: Metric, estimate: Floats, margin: Floats) -> Floats:
    """Return the lower and upper limits at one margin, or at one for each limit.

    A ratio's are on the log scale.
    """
    sides = np.array([[-1.0], [1.0]])
    if metric.is_ratio:
        relative = np.where(estimate > 0, margin / estimate, 0)
        return np.asarray(estimate * np.exp(np.minimum(sides * relative, 700)))
    return np.asarray((estimate + sides * margin).clip(*metric.limits))


def wilson_limits(metric: Metric, estimate: Floats, trials: Floats, quantile: float) -> Floats:
    """Return Wilson's confidence limits for a metric that is treated as a proportion.

    The estimate is mapped onto 0 to 1, and the limits are mapped back. `trials` is its effective
    sample size, and `quantile` the critical value, such as 1.96.
    """
    share, z = metric.share(estimate)[0], np.array([[-quantile], [quantile]])
    spread = np.sqrt(np.maximum(share * (1 - share), 0) / trials + z**2 / (4 * trials**2))
    shares = (share + z**2 / (2 * trials) + z * spread) / (1 + z**2 / trials)
    return metric.from_share(shares).clip(*metric.limits)


def widest(*limits: Floats) -> Floats:
    """Return the smallest intervals that contain all the given ones, ignoring NaN limits."""
    lower, upper = np.stack(limits, axis=1)
    return np.array([np.fmin.reduce(lower), np.fmax.reduce(upper)])
