"""The reference model: a penalised regression on all candidates, which a points score imitates.

A search against the outcomes themselves would choose cut-offs by their noise. A search against the
reference model's predictions does not (Piironen and Vehtari's projection predictive selection).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats
from bench.steps.points.candidates import Candidates

# From the rows' linear predictors to their observed less their expected events, and the variances.
Residuals = Callable[[Floats], tuple[Floats, Floats]]

_MAX_ITERATIONS = 25
_MAX_MOVE = 4.0  # Of a linear predictor, in one step.
_TREND, _STEP, _LEVEL = range(3)
_START = np.array([0.05, 0.005, 0.05])  # The prior variance of each kind of column.
_MAX_VARIANCE = 4.0  # It keeps the coefficients finite under separation.
_POOLING = 5.0  # How many coefficients' worth pulls a feature's variance towards its kind's.
_TOLERANCE = 0.02  # On the link scale, which is far below one point.


class Reference(NamedTuple):
    """A fitted reference model, by its values in the training rows."""

    scores: Floats  # The linear predictors.
    residuals: Floats
    variances: Floats

    @classmethod
    def fit(cls, features: Sequence[Candidates], residuals: Residuals, start: float) -> "Reference":
        """Fit a trend and a step at each cut-off of a number, and an effect for each level.

        Each feature has ridge penalties of its own. They are estimated along with the
        coefficients, by MacKay's updates of the marginal likelihood.
        """
        blocks = [block for feature in features for block in _blocks(feature)]
        columns = np.vstack([np.ones(features[0].met.shape[1]), *(each for _, each in blocks)])
        kinds = np.array([kind for kind, _ in blocks])
        block_of = np.repeat(np.arange(len(blocks)), [len(each) for _, each in blocks])
        prior, found = _START[kinds], np.append(start, np.zeros(len(block_of)))
        scores = found @ columns
        for _ in range(_MAX_ITERATIONS):
            left, variances = residuals(scores)
            scaled, penalties = columns * np.sqrt(variances), np.append(1e-9, 1 / prior[block_of])
            covariance = np.linalg.inv(scaled @ scaled.T + np.diag(penalties))
            step = covariance @ (columns @ left - penalties * found)
            moves = step @ columns
            share = _MAX_MOVE / max(np.abs(moves).max(), _MAX_MOVE)
            found, scores = found + share * step, scores + share * moves
            if np.sqrt(np.cov(moves, aweights=variances)) < _TOLERANCE:
                break
            squares = np.bincount(block_of, found[1:] ** 2)
            freedom = np.bincount(block_of, (1 - penalties * covariance.diagonal())[1:])
            pooled = np.bincount(kinds, squares, len(_START)) + _START
            of_kind = pooled / (np.bincount(kinds, freedom, len(_START)) + 1)
            prior = (squares + _POOLING * of_kind[kinds]) / (freedom + _POOLING)
            prior = prior.clip(max=_MAX_VARIANCE)
        return cls(scores, *residuals(scores))

    def slope(self, totals: Floats, residuals: Residuals, start: float) -> float:
        """Return the change in the linear predictor for one point.

        It is fitted to this model's expected events and not to the observed ones, so it is shrunk.
        """
        columns = np.vstack([np.ones(len(totals)), totals - totals.mean()])
        found = np.array([start, 0.0])
        for _ in range(_MAX_ITERATIONS):
            left, variances = residuals(found @ columns)
            curvature = (columns * variances) @ columns.T + 1e-9 * np.eye(2)
            step = np.linalg.solve(curvature, columns @ (left - self.residuals))
            found += step * _MAX_MOVE / max(np.abs(step @ columns).max(), _MAX_MOVE)
            if abs(step[1]) < 1e-4:
                break
        return float(found[1])


def _blocks(feature: Candidates) -> list[tuple[int, Floats]]:
    """Return a feature's centred columns, in blocks that share a penalty, each with its kind."""
    met = feature.met
    centred = met - met.mean(axis=1, keepdims=True)
    if feature.values is None:
        return [(_LEVEL, centred)]
    if len(met) == 1:  # It then has the prior of a category with two levels.
        return [(_LEVEL, centred * 2**0.5)]
    values = feature.values.clip(*np.quantile(feature.values, [0.005, 0.995]))
    trend = (values - values.mean()) / (values.std() or 1)
    return [(_TREND, trend[None]), (_STEP, centred)]
