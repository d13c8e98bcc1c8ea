"""Unpenalised logistic regression, Firth's, and an existing score. They need only NumPy."""

from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Floats, Ints
from bench.errors import UnusableFit, UnusableRows
from bench.metrics.logistic import expit, fit_logistic

_COLLINEAR = 1e-7  # The share of a column's length that the earlier columns must leave over.
_SEPARATED = 1e-8  # The mean variance of the outcome that must remain in every direction.
_MOST_ROUNDS = 1000
_Z = 1.959963984540054
_LEAST_SLOPE = 1e-3  # For each standard deviation of points: nearly flat, but never reversed.


class Separation(UnusableFit):
    """The likelihood has no maximum."""


class Logistic:
    """Maximum likelihood. `coefficients` starts with the intercept."""

    def fit(
        self,
        rows: Floats,
        y: Ints,
        sample_weight: Floats | None = None,
        terms: Sequence[str] | None = None,
    ) -> Self:
        """Fit on orthogonal columns, so that no unit of measurement costs precision."""
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        names = np.array(
            ["the intercept", *(["a component"] * rows.shape[1] if terms is None else terms)]
        )
        basis, triangle = _orthogonal(with_intercept(rows), names)
        found = self._maximise(basis, y, weights)
        sizes, directions = np.linalg.eigh(_information(basis, expit(basis @ found), weights))
        if (flat := directions[:, sizes < _SEPARATED * weights.mean()]).size:
            pull = np.abs(np.linalg.solve(triangle, flat @ flat.T @ found)[1:]) * rows.std(axis=0)
            culprits = dict.fromkeys(names[1:][pull >= 0.3 * pull.max()].tolist())
            raise Separation(
                f"separation: {' + '.join(culprits)} predicts the outcome perfectly in some "
                'training rows, so a coefficient would be infinite. Set use = "firth", merge '
                "levels, or remove the term"
            )
        self.coefficients = np.linalg.solve(triangle, found)
        return self

    def _maximise(self, basis: Floats, y: Ints, weights: Floats) -> Floats:
        return fit_logistic(basis, y.astype(float), weights=weights)

    def linear_predictor(self, rows: Floats) -> Floats:
        # A matrix product's last bit can depend on a row's neighbours, and that can break a tie.
        return np.asarray((rows * self.coefficients[1:]).sum(axis=1) + self.coefficients[0])

    def predict_proba(self, rows: Floats) -> Floats:
        return _both(expit(self.linear_predictor(rows)))

    def covariance(self, rows: Floats, y: Ints, groups: Ints | None) -> Floats:
        """Return the coefficients' covariance: with groups, the sandwich times G / (G - 1)."""
        basis, triangle = np.linalg.qr(with_intercept(rows))
        risks = expit(self.linear_predictor(rows))
        covariance = np.linalg.inv(_information(basis, risks, np.ones(len(y))))
        if groups is not None:
            each, index = np.unique(groups, return_inverse=True)
            scores = np.zeros((len(each), len(covariance)))
            np.add.at(scores, index, basis * (y - risks)[:, None] @ covariance)
            covariance = scores.T @ scores * len(each) / (len(each) - 1)
        back = np.linalg.inv(triangle)
        return np.asarray(back @ covariance @ back.T)


class Firth(Logistic):
    """Maximises the likelihood times Jeffreys' prior, which is finite under separation too."""

    def _maximise(self, basis: Floats, y: Ints, weights: Floats) -> Floats:
        return _firth(basis, basis, y, weights, np.zeros(len(y)), 1e-9)

    def profile_limits(self, rows: Floats, y: Ints) -> Floats:
        """Return each coefficient's 95% limits by the profile of the penalised likelihood.

        Wald's are far off under separation (Heinze and Schemper, 2002).
        """
        from scipy.optimize import brentq

        columns, ones = with_intercept(rows), np.ones(len(y))
        basis, best = np.linalg.qr(columns).Q, self.linear_predictor(rows)
        covariance = self.covariance(rows, y, None)

        def deviance(logits: Floats) -> float:
            penalty = np.linalg.slogdet(_information(basis, expit(logits), ones)).logabsdet
            return float(2 * (np.logaddexp(0, logits) - y * logits).sum() - penalty)

        def limit(k: int, side: int) -> float:
            others, error = np.linalg.qr(np.delete(columns, k, 1)).Q, covariance[k, k] ** 0.5
            direction, least = side * columns @ covariance[k] / error, deviance(best)

            @cache
            def excess(errors: float) -> float:
                logits = best + errors * direction
                logits = logits + others @ _firth(basis, others, y, ones, logits, 1e-4)
                return float(np.sqrt(max(deviance(logits) - least, 0)) - _Z)

            reach = 2.5
            while excess(reach) < 0:
                reach *= 1.5
            return float(self.coefficients[k] + side * error * brentq(excess, 0, reach, xtol=1e-4))

        return np.array([[limit(k, -1), limit(k, 1)] for k in range(len(covariance))])


class Prior:
    """The baseline: every row gets the classes' shares of the training rows."""

    def fit(self, rows: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        totals = np.bincount(y, sample_weight)
        self.shares = totals / totals.sum()
        return self

    def predict_proba(self, rows: Floats) -> Floats:
        return np.tile(self.shares, (len(rows), 1))


class Score:
    """An existing score, as the only column. Points get risks from a logistic regression."""

    def __init__(self, scale: str = "risk") -> None:
        self.scale = scale

    def fit(self, rows: Floats, y: Ints) -> Self:
        if self.scale != "points" and rows.shape[1]:
            return self
        rows = rows if rows.std(axis=0).any() else rows[:, :0]  # It is constant, or was ablated.
        try:
            self.line = Logistic().fit(rows, y)
        except Separation:
            self.line = Firth().fit(rows, y)
        if rows.size and self.line.coefficients[1] < (least := _LEAST_SLOPE / rows.std()):
            level = Logistic().fit(rows[:, :0], y).coefficients[0]
            self.line.coefficients = np.array([level - least * rows.mean(), least])
        return self

    def predict_proba(self, rows: Floats) -> Floats:
        if (gaps := np.isnan(rows).any(axis=1)).any():
            message = "a row has no score, and a score is never imputed."
            raise UnusableRows(message, gaps, "the score is missing")
        if hasattr(self, "line"):
            return self.line.predict_proba(rows[:, : len(self.line.coefficients) - 1])
        return _both(rows[:, 0] / (100 if self.scale == "percent" else 1))


def _firth(
    basis: Floats, free: Floats, y: Ints, weights: Floats, offset: Floats, tolerance: float
) -> Floats:
    """Return the coefficients of the `free` columns. The penalty is that of all of `basis`."""
    found = np.zeros(free.shape[1])
    for _ in range(_MOST_ROUNDS):
        risks = expit(free @ found + offset)
        inverse = np.linalg.pinv(_information(basis, risks, weights), hermitian=True)
        leverage = weights * risks * (1 - risks) * (basis @ inverse * basis).sum(axis=1)
        # Each row gains half its leverage as an event, and half as a non-event.
        total, before = weights + leverage, found
        found = fit_logistic(free, (weights * y + leverage / 2) / total, offset, total, before)
        if np.abs(free @ (found - before)).max() < tolerance:
            return found
    raise UnusableFit("Firth's regression did not converge. Use fewer terms")


def with_intercept(rows: Floats) -> Floats:
    return np.column_stack([np.ones(len(rows)), rows])


def _orthogonal(columns: Floats, names: NDArray[np.str_]) -> tuple[Floats, Floats]:
    """Return the QR decomposition, or say which term adds nothing to those before it."""
    rows, count = columns.shape
    if count >= rows:
        raise UnusableFit(f"{count:,} coefficients need over {rows:,} rows. Use fewer terms")
    basis, triangle = np.linalg.qr(columns)
    lengths = np.linalg.norm(triangle, axis=0)
    for k in np.flatnonzero(np.abs(triangle.diagonal()) <= _COLLINEAR * lengths).tolist():
        parts = np.abs(np.linalg.solve(triangle[:k, :k], triangle[:k, k])) * lengths[:k]
        others = dict.fromkeys(names[j] for j in range(1, k) if parts[j] > 1e-5 * lengths[k])
        cause = f"follows from {' + '.join(others)}" if others else "has a constant column"
        raise UnusableFit(
            f"collinearity: {names[k]} {cause} in the training rows, so it has no coefficient "
            "of its own. Remove a term, or merge levels"
        )
    return basis, triangle


def _information(columns: Floats, risks: Floats, weights: Floats) -> Floats:
    return np.asarray((columns.T * (weights * risks * (1 - risks))) @ columns)


def _both(risks: Floats) -> Floats:
    return np.column_stack([1 - risks, risks])
