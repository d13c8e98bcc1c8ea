"""Metrics of calibration: whether the predicted risks are those observed."""

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics.logistic import MAX_ITERATIONS, expit, fit_logistic, logit
from bench.metrics.metric import BINARY, Metric
from bench.metrics.sample import CLIP, Sample

KNOTS = (0.05, 0.35, 0.65, 0.95)  # Harrell's quantiles for a spline of four knots.
_ROWS_TO_START = 2000  # A fit on so many rows saves most of Newton's steps on the rest.
_CELLS_AT_ONCE = 16_000  # Candidates are fitted together while they stay in the processor's cache.


def smooth_curve(
    risks: Floats, positive: Mask, weights: Floats, knots: Floats, at: Floats
) -> Floats:
    """Return the smoothed calibration curve: the observed risk at each predicted risk in `at`.

    The curve is a restricted cubic spline of the outcome on the risk, by weighted least squares.
    `risks` is models by rows, `weights` is rows by weightings (such as bootstrap samples), and
    `knots` is knots by models. The result is models by points by weightings.
    """
    terms = _spline_terms(risks, knots)
    rows, columns = np.triu_indices(len(KNOTS))
    squares = np.empty((len(risks), weights.shape[1], len(KNOTS), len(KNOTS)))
    for row, column in zip(rows, columns, strict=True):
        squares[..., row, column] = squares[..., column, row] = terms[row] * terms[column] @ weights
    # Tied risks can leave fewer values than terms, so the fit is held back a little.
    squares += 1e-9 * weights.sum(axis=0)[:, None, None] * np.eye(len(KNOTS))
    moments = (terms[..., positive] @ weights[positive]).transpose(1, 2, 0)
    coefficients = np.linalg.solve(squares, moments[..., None])[..., 0]
    terms = terms if at is risks else _spline_terms(at, knots)
    curve: Floats = terms.transpose(1, 2, 0) @ coefficients.transpose(0, 2, 1)
    return curve.clip(0, 1, out=curve)


def _spline_terms(risks: Floats, knots: Floats) -> Floats:
    """Return the restricted cubic spline basis of each model's risks: terms by models by rows."""
    knots = knots[..., None]
    width = np.maximum(knots[-1] - knots[0], 1e-3)
    x, knots = (risks - knots[0]) / width, (knots - knots[0]) / width
    cubes = [(above := np.maximum(x - knot, 0)) * above * above for knot in knots]
    bends = [(cubes[k] - cubes[-1]) / np.maximum(knots[-1] - knots[k], 1e-6) for k in range(3)]
    return np.array([np.ones(x.shape), x, bends[0] - bends[2], bends[1] - bends[2]])


def _ici(sample: Sample) -> Floats:
    weights, each = sample.weights, []
    if not len(weights):
        return np.full((len(sample.outputs), weights.shape[1]), np.nan)
    weights = weights + 1e-12  # A bootstrap sample may hold none of these rows.
    for risks, positive in sample.one_against_rest():
        distances = smooth_curve(risks, positive, weights, np.quantile(risks, KNOTS, axis=1), risks)
        distances -= risks[..., None]
        each.append(np.einsum("crw,rw->cw", np.abs(distances, out=distances), weights))
    return np.asarray(np.mean(each, axis=0) / weights.sum(axis=0))


def _recalibrations(sample: Sample) -> Floats:
    """Fit a logistic regression of the outcome on the predicted log odds.

    Returns the slopes and the intercepts, each as candidates by weightings. They are NaN
    where the risks separate the classes, or are constant within each part.
    """
    [(risks, positive)] = sample.one_against_rest()
    found = np.full((2, len(risks), sample.weights.shape[1]), np.nan)
    some = slice(None, None, 1 + len(positive) // _ROWS_TO_START)
    logits, y = logit(risks), positive.astype(float)
    cases, others = logits[:, positive], logits[:, ~positive]
    overlap = cases.max(axis=1, initial=-np.inf) > others.min(axis=1, initial=np.inf)
    overlap &= others.max(axis=1, initial=-np.inf) > cases.min(axis=1, initial=np.inf)
    fitted = np.flatnonzero(overlap & sample.varies(logits))
    step = 1 + _CELLS_AT_ONCE // max(len(y), 1)
    for first in range(0, len(fitted), step):
        x = logits[candidates := fitted[first : first + step]]
        columns = np.stack([x, np.ones(x.shape)], axis=1).swapaxes(1, 2)
        start = np.outer(np.abs(x).max(axis=1) < 10, [1.0, 0.0])
        if some.step > 1:
            start = fit_logistic(columns[:, some], 0.01 + 0.98 * y[some])
        for w, weights in enumerate(sample.weights.T):
            found[:, candidates, w] = fit_logistic(columns, y, 0, weights, start).T
    return found


def _slope_terms(sample: Sample) -> tuple[Floats, Floats]:
    """Return each row's score function for the calibration slope, and the Fisher information."""
    [(risks, positive)] = sample.one_against_rest()
    x, (slope, intercept) = logit(risks), sample.kept(_recalibrations)
    fitted, weights = expit(slope * x + intercept), sample.weights[:, 0]
    variance = weights * fitted * (1 - fitted)
    x -= (variance * x).sum(axis=1, keepdims=True) / variance.sum(axis=1, keepdims=True)
    information = (variance * x * x).sum(axis=1, keepdims=True)
    return weights * (positive - fitted) * x, np.maximum(information, CLIP)


def _slope_influence(sample: Sample) -> Floats:
    scores, information = sample.kept(_slope_terms)
    return scores / information


def _slope_error(sample: Sample) -> tuple[Floats, Floats]:
    information = sample.kept(_slope_terms)[1][:, 0]
    return information**-0.5, sample.rows_carrying(logit(sample.outputs[..., 1]))


def _intercepts(sample: Sample) -> Floats:
    """Return the calibration intercept: the shift of the log odds that corrects the mean risk."""
    [(risks, positive)] = sample.one_against_rest()
    logits, found = logit(risks), np.full((len(risks), sample.weights.shape[1]), np.nan)
    for w, weights in enumerate(sample.weights.T):
        if 0 < (observed := weights @ positive) < weights.sum() * (1 - 1e-12):
            shift = np.zeros((len(risks), 1))
            for _ in range(MAX_ITERATIONS):  # Newton's method, for all candidates at once.
                fitted = expit(logits + shift)
                step = (observed - fitted @ weights) / ((fitted * (1 - fitted)) @ weights + CLIP)
                shift[:, 0] += step.clip(-1, 1)  # A full step from far off would overshoot.
                if np.abs(step).max() < 1e-6:
                    break
            found[:, w] = np.where(np.abs(step) < 1e-6, shift[:, 0], np.nan)
    return found


def _intercept_influence(sample: Sample) -> Floats:
    [(risks, positive)] = sample.one_against_rest()
    fitted, weights = expit(logit(risks) + sample.kept(_intercepts)), sample.weights[:, 0]
    information = (fitted * (1 - fitted)) @ weights
    return np.asarray(weights * (positive - fitted) / np.maximum(information, CLIP)[:, None])


def _mean_risk(sample: Sample) -> Floats:
    return sample.mean(sample.outputs[..., 1])


METRICS = (
    Metric(
        "oe_ratio", "O/E ratio", lambda s: s.mean(s.actual == 1) / _mean_risk(s),
        "values", best=1.0, highest=None, outcomes=(BINARY,), pooled=True, floor=None,
        tolerated=(0.9, 1.1), expected_events=_mean_risk,
    ),
    Metric(
        "calibration_slope", "calibration slope", lambda s: s.kept(_recalibrations)[0],
        "values", best=1.0, lowest=None, highest=None, outcomes=(BINARY,), shown="scores",
        pooled=True, fits_curve=True, floor=None, influence=_slope_influence, tolerated=(0.9, 1.1),
        model_error=_slope_error,
    ),
    Metric(
        "ici", "ICI", _ici, "values", best="lowest", pooled=True, fits_curve=True, floor=None,
        tolerated=(0.0, 0.03),
    ),
    Metric(
        "calibration_bias", "calibration bias", lambda s: s.mean(s.outputs[..., 1] - s.actual),
        "values", best=0.0, lowest=-1.0, outcomes=(BINARY,), shown="nowhere", floor=None,
    ),
    Metric(
        "calibration_intercept", "calibration intercept", lambda s: s.kept(_intercepts),
        "values", best=0.0, lowest=None, highest=None, outcomes=(BINARY,), shown="nowhere",
        pooled=True, fits_curve=True, floor=None, influence=_intercept_influence,
    ),
)  # fmt: skip
