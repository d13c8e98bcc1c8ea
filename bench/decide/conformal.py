"""Conformal prediction intervals, from the residuals of inner predictions."""

import numpy as np

from bench.decide.inner import OutOfFold

LEVEL = 0.95


def margin(inner: OutOfFold) -> float | None:
    """Return the error that a new patient exceeds with a chance of 5%, if there are enough rows."""
    errors = np.abs(inner.outputs - inner.outcome.perfect)[:, 0]
    order = np.argsort(errors)
    # The new patient counts as one more row, of mean weight.
    place = np.searchsorted(inner.outcome.shares[order].cumsum(), LEVEL * (len(errors) + 1) - 1e-9)
    return float(errors[order[place]]) if place < len(errors) else None
