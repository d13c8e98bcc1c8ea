"""A model's own importances or coefficients, as one number for each feature of the table."""

import numpy as np

from bench.arrays import Floats
from bench.steps.outcome_scaling import RescaledMeans
from bench.steps.preparation import Prepared
from bench.steps.training import Trained


def own_importances(trained: Trained, state: Prepared, features: int) -> tuple[Floats | None, str]:
    """Return the model's own measure for each feature, and "importance" or "coefficient"."""
    if state.sources is None:
        return None, ""
    own = getattr(trained.model, "feature_importances_", None)
    if own is not None and np.shape(own) == state.sources.shape:
        return np.bincount(state.sources, np.nan_to_num(own), features).astype(float), "importance"
    own = getattr(trained.model, "coef_", None)
    if own is None or np.shape(own)[-1:] != state.sources.shape:
        return None, ""
    unit = trained.readout.scale if isinstance(trained.readout, RescaledMeans) else 1.0
    coefficients = unit * np.reshape(own, (-1, len(state.sources)))
    return _coefficient_by_feature(coefficients, state, features), "coefficient"


def _coefficient_by_feature(coefficients: Floats, state: Prepared, features: int) -> Floats:
    """Summarise each feature's main effect. `coefficients` has a row for each class, or one.

    Among several classes or levels, the coefficient of largest size is taken. A feature that
    enters only through a product or a missing-value indicator gets NaN.
    """
    assert state.sources is not None and state.is_category is not None
    summary = np.zeros(features)
    summary[state.sources] = np.nan
    columns_of: dict[int, list[int]] = {}
    assert state.is_main_effect is not None
    for column in np.flatnonzero(state.is_main_effect).tolist():
        columns_of.setdefault(state.sources[column], []).append(column)
    for feature, columns in columns_of.items():
        candidates = coefficients[:, columns]
        if len(columns) > 1 and not state.is_category[columns].all():
            candidates = _equivalent_slopes(state.rows[:, columns], candidates)
        summary[feature] = candidates.flat[np.abs(candidates).argmax()]
    return summary


def _equivalent_slopes(columns: Floats, coefficients: Floats) -> Floats:
    """Return the slope on the first column that varies as much as a whole spline or polynomial.

    Its sign is that of the curve's overall trend.
    """
    centred = columns - columns.mean(axis=0)
    curves, first = centred @ coefficients.T, centred[:, 0]
    return np.asarray(np.sign(first @ curves) * curves.std(axis=0) / (first.std() or 1))
