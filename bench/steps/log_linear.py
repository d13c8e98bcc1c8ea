"""Regression of a mean on the log scale, by Poisson quasi-likelihood, in NumPy alone."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from bench.arrays import Floats, Ints
from bench.errors import UnusableFit
from bench.metrics.newton import minimise
from bench.outcomes.outcome import Link
from bench.steps.forms import Form
from bench.steps.regression import (
    SMALL_PENALTY,
    Ridged,
    linear_predictor,
    orthogonal,
    sandwich,
    separated,
    term_names,
    with_intercept,
)


class LogLinear(Ridged):
    """A model of the mean of an outcome that is never negative: exp(intercept + terms).

    It assumes nothing of the outcome's distribution, and its mean prediction in the training rows
    equals their mean outcome. `coefficients` starts with the intercept.
    """

    link = Link("log", np.log, np.exp)
    estimates_spread = needs_sandwich = True

    def fit(
        self,
        rows: Floats,
        y: Floats,
        sample_weight: Floats | None = None,
        terms: Sequence[str] | None = None,
    ) -> Self:
        """Fit the model to the outcome divided by its mean, so that its unit changes nothing.

        Under separation or collinearity there is no single solution. A small ridge penalty is then
        used, and `fault` gives the reason.
        """
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        mean, self.fault = np.average(y, weights=weights), ""
        if self.alpha:
            found = _penalised(rows, y / mean, weights, self.alpha)
        else:
            try:
                found = _unpenalised(rows, y / mean, weights, term_names(rows, terms))
            except UnusableFit as error:
                spreads = np.where(np.ptp(rows, axis=0), rows.std(axis=0), 1)
                found = _penalised(rows / spreads, y / mean, weights, SMALL_PENALTY)
                found, self.fault = found / np.append(1, spreads), str(error)
        self.coefficients = np.append(found[0] + np.log(mean), found[1:])
        return self

    @property
    def coef_(self) -> Floats:
        return self.coefficients[1:]

    def predict(self, rows: Floats) -> Floats:
        return np.asarray(np.exp(linear_predictor(rows, self.coefficients)))

    def form(self) -> Form:
        return Form.linear("log", self.coefficients[0], self.coefficients[1:])

    def covariance(
        self, rows: Floats, y: Floats, groups: Ints | None, weights: Floats | None = None
    ) -> Floats:
        """Return the coefficients' sandwich covariance.

        For independent rows it is HC3, as a skewed outcome makes the plain sandwich too small.
        """
        if self.fault:
            raise UnusableFit(self.fault)
        means, each = self.predict(rows), 1.0 if weights is None else weights
        roots = np.sqrt(each * means)
        basis, triangle = np.linalg.qr(with_intercept(rows) * roots[:, None])
        influences = basis * (each * (y - means) / roots)[:, None] @ np.linalg.inv(triangle).T
        if groups is not None:
            return sandwich(influences, groups)
        influences /= np.maximum(1 - (basis**2).sum(axis=1), 1e-6)[:, None]
        return np.asarray(influences.T @ influences)


def _unpenalised(rows: Floats, y: Floats, weights: Floats, names: Any) -> Floats:
    basis, triangle = orthogonal(with_intercept(rows), names)
    found = _maximise(basis, y, weights)
    information = (basis.T * (weights / weights.mean() * np.exp(basis @ found))) @ basis
    if terms := separated(information, found, triangle, np.append(0, rows.std(axis=0)), names):
        raise UnusableFit(
            f"separation: {terms} has a value at which every outcome is 0 in some training rows, "
            "so a coefficient would be infinite. Merge levels, or remove the term"
        )
    return np.asarray(np.linalg.solve(triangle, found))


def _penalised(rows: Floats, y: Floats, weights: Floats, alpha: float) -> Floats:
    centre, penalties = rows.mean(axis=0), np.append(0, np.full(rows.shape[1], alpha))
    found = _maximise(with_intercept(rows - centre), y, weights, penalties)
    return np.append(found[0] - centre @ found[1:], found[1:])


def _maximise(columns: Floats, y: Floats, weights: Floats, penalty: Floats | float = 0.0) -> Floats:
    """Return the coefficients that maximise the penalised quasi-likelihood."""

    def loss(logs: Floats) -> float:
        return float(weights @ (np.exp(logs) - y * logs))

    def derivatives(logs: Floats) -> tuple[Floats, Floats]:
        means = np.exp(logs)
        return weights * (y - means), (columns.T * (weights * means)) @ columns

    return minimise(columns, loss, derivatives, penalty)
