"""Unpenalised and Firth regressions, the class prior, and existing scores, in NumPy alone."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Floats, Ints
from bench.errors import FitWarning, UnusableFit, UnusableRows
from bench.metrics.logistic import expit, fit_logistic
from bench.steps.forms import Form

SMALL_PENALTY = 1.0  # On standardised columns, where a fit without one has no solution.
_COLLINEAR = 1e-7  # The share of a column's length that the earlier columns must leave over.
_SEPARATED = 1e-8  # The mean variance of the outcome that must remain in every direction.
_MAX_ITERATIONS = 1000
_Z = 1.959963984540054
_MIN_SLOPE = 1e-3  # For each standard deviation of points: nearly flat, but never reversed.


class Separation(UnusableFit):
    """A term predicts the outcome perfectly, so the likelihood has no maximum."""


class Ridged:
    """A regression that can take a ridge penalty."""

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha

    def check_params(self) -> None:
        if not isinstance(self.alpha, int | float) or not 0 < self.alpha < np.inf:
            raise ValueError(f'"alpha" must be a number above 0, not {self.alpha!r}')


class Logistic:
    """Logistic regression by maximum likelihood. `coefficients` starts with the intercept."""

    def fit(
        self,
        rows: Floats,
        y: Ints,
        sample_weight: Floats | None = None,
        terms: Sequence[str] | None = None,
    ) -> Self:
        """Fit the model on orthogonalised columns, so that their units cost no precision."""
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        basis, triangle = orthogonal(with_intercept(rows), names := term_names(rows, terms))
        found = self._maximise(basis, y, weights)
        information = _information(basis, expit(basis @ found), weights / weights.mean())
        if culprits := separated(information, found, triangle, np.append(0, rows.std(0)), names):
            raise Separation(
                f"separation: {culprits} predicts the outcome perfectly in some "
                'training rows, so a coefficient would be infinite. Set use = "firth", merge '
                "levels, or remove the term"
            )
        self.coefficients = np.linalg.solve(triangle, found)
        return self

    def _maximise(self, basis: Floats, y: Ints, weights: Floats) -> Floats:
        return fit_logistic(basis, y.astype(float), weights=weights)

    def linear_predictor(self, rows: Floats) -> Floats:
        return linear_predictor(rows, self.coefficients)

    def predict_proba(self, rows: Floats) -> Floats:
        return _both(expit(self.linear_predictor(rows)))

    def form(self) -> Form:
        return Form.linear("logit", self.coefficients[0], self.coefficients[1:])

    def covariance(
        self, rows: Floats, y: Ints, groups: Ints | None, weights: Floats | None = None
    ) -> Floats:
        """Return the coefficients' covariance: a sandwich estimate under groups or weights."""
        basis, triangle = np.linalg.qr(with_intercept(rows))
        risks, each = expit(self.linear_predictor(rows)), 1.0 if weights is None else weights
        covariance = np.linalg.inv(_information(basis, risks, each))
        if groups is not None or weights is not None:
            covariance = sandwich(basis * (each * (y - risks))[:, None] @ covariance, groups)
        back = np.linalg.inv(triangle)
        return np.asarray(back @ covariance @ back.T)


class Linear:
    """Linear regression by least squares. `coefficients` starts with the intercept."""

    estimates_spread = True  # So its confidence intervals use the t distribution.

    def fit(
        self,
        rows: Floats,
        y: Floats,
        sample_weight: Floats | None = None,
        terms: Sequence[str] | None = None,
    ) -> Self:
        roots = np.ones(len(y)) if sample_weight is None else np.sqrt(sample_weight)
        basis, triangle = orthogonal(with_intercept(rows) * roots[:, None], term_names(rows, terms))
        self.coefficients = np.linalg.solve(triangle, (y * roots) @ basis)
        return self

    def predict(self, rows: Floats) -> Floats:
        return linear_predictor(rows, self.coefficients)

    def form(self) -> Form:
        return Form.linear("identity", self.coefficients[0], self.coefficients[1:])

    def covariance(
        self, rows: Floats, y: Floats, groups: Ints | None, weights: Floats | None = None
    ) -> Floats:
        """Return the coefficients' covariance: a sandwich estimate under groups or weights."""
        roots = np.ones(len(y)) if weights is None else np.sqrt(weights)
        basis, triangle = np.linalg.qr(with_intercept(rows) * roots[:, None])
        residuals, back = (y - self.predict(rows)) * roots, np.linalg.inv(triangle)
        if groups is None and weights is None:
            return np.asarray(back @ back.T * (residuals @ residuals) / (len(y) - len(back)))
        return sandwich(basis * residuals[:, None] @ back.T, groups)


class Firth(Logistic):
    """Firth's bias-reduced logistic regression, whose coefficients stay finite under separation."""

    def _maximise(self, basis: Floats, y: Ints, weights: Floats) -> Floats:
        return _firth(basis, basis, y, weights, np.zeros(len(y)), 1e-9)

    def profile_limits(self, rows: Floats, y: Ints, contrasts: Floats | None = None) -> Floats:
        """Return the 95% confidence limits of each contrast, by default of each coefficient.

        They are from the profile penalised likelihood, as Wald limits are far off under separation
        (Heinze and Schemper, 2002).
        """
        from scipy.optimize import brentq

        covariance, columns = self.covariance(rows, y, None), with_intercept(rows)

        def limit(contrast: Floats, side: int) -> float:
            error = side * (contrast @ covariance @ contrast) ** 0.5
            direction = columns @ covariance @ contrast / error
            excess_at = self._excess_deviance(rows, y, contrast[None])

            @cache
            def excess(errors: float) -> float:
                return float(np.sqrt(excess_at(errors * direction)) - _Z)

            reach = 2.5
            while excess(reach) < 0:
                reach *= 1.5
            return float(contrast @ self.coefficients + error * brentq(excess, 0, reach, xtol=1e-4))

        each = np.eye(len(covariance)) if contrasts is None else contrasts
        return np.array([[limit(one, -1), limit(one, 1)] for one in each]).reshape(-1, 2)

    def likelihood_ratio(self, rows: Floats, y: Ints, contrasts: Floats) -> float:
        """Return the penalised likelihood ratio statistic for all the contrasts being 0."""
        return self._excess_deviance(rows, y, contrasts)(-self.linear_predictor(rows))

    def _excess_deviance(self, rows: Floats, y: Ints, held: Floats) -> Callable[[Floats], float]:
        """Return a function that gives the rise in deviance when the fitted logits are shifted.

        After the shift, the coefficients are fitted again with the contrasts `held` as they are.
        """
        basis, triangle = np.linalg.qr(with_intercept(rows))
        directions = np.linalg.qr(np.linalg.solve(triangle.T, held.T), "complete").Q
        free, ones = basis @ directions[:, len(held) :], np.ones(len(y))
        best = self.linear_predictor(rows)

        def deviance(logits: Floats) -> float:
            penalty = np.linalg.slogdet(_information(basis, expit(logits), ones)).logabsdet
            return float(2 * (np.logaddexp(0, logits) - y * logits).sum() - penalty)

        def excess(shift: Floats) -> float:
            logits = best + shift
            return max(
                deviance(logits + free @ _firth(basis, free, y, ones, logits, 1e-4)) - least, 0
            )

        least = deviance(best)
        return excess


class Prior:
    """The baseline for classes: it predicts each class's share of the training rows."""

    def fit(self, rows: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        totals = np.bincount(y, sample_weight)
        self.shares = totals / totals.sum()
        return self

    def predict_proba(self, rows: Floats) -> Floats:
        return np.tile(self.shares, (len(rows), 1))


class Score:
    """An existing score, read from the only column.

    A risk or a percentage is used as it is. Points are turned into risks by a logistic regression.
    """

    def __init__(self, scale: str = "risk") -> None:
        self.scale = scale

    def fit(self, rows: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        if self.scale != "points" and rows.shape[1]:
            return self
        rows = rows if rows.std(axis=0).any() else rows[:, :0]  # It is constant, or was ablated.
        try:
            self.line = Logistic().fit(rows, y, sample_weight)
        except Separation:
            self.line = Firth().fit(rows, y, sample_weight)
        if rows.size and self.line.coefficients[1] < (least := _MIN_SLOPE / rows.std()):
            level = Logistic().fit(rows[:, :0], y, sample_weight).coefficients[0]
            self.line.coefficients = np.array([level - least * rows.mean(), least])
        return self

    def predict_proba(self, rows: Floats) -> Floats:
        if (missing := np.isnan(rows).any(axis=1)).any():
            message = "a row has no score, and a score is never imputed."
            raise UnusableRows(message, missing, "the score is missing")
        if hasattr(self, "line"):
            return self.line.predict_proba(rows[:, : len(self.line.coefficients) - 1])
        return _both(rows[:, 0] / (100 if self.scale == "percent" else 1))


def _firth(
    basis: Floats, free: Floats, y: Ints, weights: Floats, offset: Floats, tolerance: float
) -> Floats:
    """Maximise Firth's penalised likelihood over the coefficients of the `free` columns.

    The penalty is always that of the full model, `basis`. The rest of it enters as `offset`.
    """
    found = np.zeros(free.shape[1])
    for _ in range(_MAX_ITERATIONS):
        risks = expit(free @ found + offset)
        inverse = np.linalg.pinv(_information(basis, risks, weights), hermitian=True)
        leverage = weights * risks * (1 - risks) * (basis @ inverse * basis).sum(axis=1)
        # Each row gains half its leverage as an event, and half as a non-event.
        total, before = weights + leverage, found
        found = fit_logistic(free, (weights * y + leverage / 2) / total, offset, total, before)
        if np.abs(free @ (found - before)).max() < tolerance:
            return found
    raise UnusableFit("Firth's regression did not converge. Use fewer terms")


def check_penalty(model: Any, name: str, has_formula: bool) -> None:
    """Warn if a regression needed a penalty. With a formula, fail: it would be another model."""
    if fault := getattr(model, "fault", ""):
        if has_formula:
            raise UnusableFit(fault)
        message = f"{name} took a small penalty, because of {fault}."
        warnings.warn(message, FitWarning, stacklevel=1)


def with_intercept(rows: Floats) -> Floats:
    return np.column_stack([np.ones(len(rows)), rows])


def term_names(rows: Floats, terms: Sequence[str] | None) -> NDArray[np.str_]:
    return np.array(
        ["the intercept", *(["a component"] * rows.shape[1] if terms is None else terms)]
    )


def separated(
    information: Floats, found: Floats, triangle: Floats, spreads: Floats, names: NDArray[np.str_]
) -> str:
    """Name the terms that cause separation, or return "" if there is none.

    Under separation, the information matrix of the orthogonalised columns is nearly singular.
    """
    sizes, directions = np.linalg.eigh(information)
    if not (flat := directions[:, sizes < _SEPARATED]).size:
        return ""
    pull = np.abs(np.linalg.solve(triangle, flat @ flat.T @ found)) * spreads
    return " + ".join(dict.fromkeys(names[pull >= 0.3 * pull.max()].tolist()))


def sandwich(influences: Floats, groups: Ints | None) -> Floats:
    """Return the sandwich covariance from the rows' influence values.

    It has the small-sample factor G / (G - 1), for G groups or else G rows.
    """
    each, index = np.unique_inverse(np.arange(len(influences)) if groups is None else groups)
    totals = np.zeros((len(each), influences.shape[1]))
    np.add.at(totals, index, influences)
    return np.asarray(totals.T @ totals * len(each) / (len(each) - 1))


def orthogonal(columns: Floats, names: NDArray[np.str_]) -> tuple[Floats, Floats]:
    """Return the QR decomposition of a model matrix, or raise and name a collinear term."""
    rows, count = columns.shape
    if count >= rows:
        raise UnusableFit(
            f"{rows:,} training rows are too few for {count:,} coefficients. Use fewer terms"
        )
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


def _information(columns: Floats, risks: Floats, weights: Floats | float) -> Floats:
    return np.asarray((columns.T * (weights * risks * (1 - risks))) @ columns)


def linear_predictor(rows: Floats, coefficients: NDArray[np.floating]) -> Floats:
    # A matrix product's last bit can depend on a row's neighbours, and that can break a tie.
    return np.asarray((rows * coefficients[1:]).sum(axis=1) + coefficients[0])


def _both(risks: Floats) -> Floats:
    return np.column_stack([1 - risks, risks])
