"""Cox proportional hazards regression for one cause, and Fine–Gray regression, in NumPy alone."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from bench.arrays import Floats, Ints
from bench.errors import UnusableFit
from bench.metrics.censoring import Censoring
from bench.metrics.cox import RiskSets
from bench.metrics.fine_gray import SubdistributionSets
from bench.steps.forms import Form
from bench.steps.regression import (
    SMALL_PENALTY,
    Ridged,
    orthogonal,
    sandwich,
    separated,
    term_names,
    with_intercept,
)


class Cox(Ridged):
    """A Cox model. `predict` gives the log hazard ratio against a patient with mean values."""

    needs_sandwich = False  # Whether the information is invalid even for independent rows.

    def fit(
        self,
        rows: Floats,
        y: Any,
        sample_weight: Floats | None = None,
        terms: Sequence[str] | None = None,
    ) -> Self:
        """Maximise the partial likelihood.

        Under separation or collinearity it has no single maximum. A small ridge penalty is then
        used, and `fault` gives the reason.
        """
        sets = self._risk_sets(y, sample_weight)
        self.centre, self.fault = rows.mean(axis=0), ""
        if self.alpha:
            self.slopes = sets.fit(rows - self.centre, self.alpha)
            return self
        try:
            self.slopes = _unpenalised(sets, rows, term_names(rows, terms))
        except UnusableFit as error:
            spreads = np.where(np.ptp(rows, axis=0), rows.std(axis=0), 1)
            self.slopes = sets.fit((rows - self.centre) / spreads, SMALL_PENALTY) / spreads
            self.fault = str(error)
        return self

    def _risk_sets(self, y: Any, weights: Floats | None = None) -> RiskSets:
        return RiskSets(y["time"], y["event"], weights)

    @property
    def coef_(self) -> Floats:
        return self.slopes

    def predict(self, rows: Floats) -> Floats:
        # A matrix product's last bit can depend on a row's neighbours, and that can break a tie.
        return np.asarray(((rows - self.centre) * self.slopes).sum(axis=1))

    def form(self) -> Form:
        return Form.linear("identity", -self.centre @ self.slopes, self.slopes)

    def covariance(
        self, rows: Floats, y: Any, groups: Ints | None, weights: Floats | None = None
    ) -> Floats:
        """Return the coefficients' covariance matrix, with a first row and column of zeros.

        Those stand for the baseline hazard, which takes the intercept's place in an equation.
        """
        if self.fault:
            raise UnusableFit(self.fault)
        sets, scores = self._risk_sets(y, weights), self.predict(rows)
        basis, triangle = np.linalg.qr(rows - self.centre)
        if groups is not None or weights is not None:
            covariance = sandwich(sets.influences(basis, scores), groups)
        elif self.needs_sandwich:
            influences = sets.influences(basis, scores)
            covariance = influences.T @ influences
        else:
            covariance = np.asarray(np.linalg.inv(sets.information(basis, scores)))
        back = np.linalg.inv(triangle)
        return np.pad(back @ covariance @ back.T, (1, 0))

    def hazard_tests(self, rows: Floats, y: Any, terms: Any) -> Iterator[tuple[str, float, int]]:
        """Test proportional hazards. Yield each term's name, chi-square and degrees of freedom.

        The global test comes last. It is Grambsch and Therneau's score test, on the Kaplan-Meier
        scale of time.
        """
        sets, scores = self._risk_sets(y), self.predict(rows)
        columns = (rows - self.centre) / rows.std(axis=0)
        # With the statuses swapped, the curve of censoring is that of survival.
        ahead = np.where(y["event"], y["time"], np.nextafter(y["time"], np.inf))
        curve = Censoring(np.column_stack([ahead, ~y["event"]]), np.ones((len(y), 1)))
        scale = 1 - curve.followed[curve.at[sets.events], 0]
        scale -= scale.mean()
        plain, mixed, squared = (sets.information(columns, scores, scale**k) for k in range(3))
        variance = squared - mixed @ np.linalg.solve(plain, mixed)
        trend = scale @ sets.schoenfeld(columns, scores)
        chosen = {term: terms == term for term in terms.tolist()}
        for term, own in (*chosen.items(), ("global", np.ones(len(terms), bool))):
            inverse = np.linalg.pinv(variance[np.ix_(own, own)], hermitian=True)
            yield term, float(trend[own] @ inverse @ trend[own]), int(own.sum())


class FineGray(Cox):
    """Fine and Gray's model of the subdistribution hazard. Without competing events it is Cox's."""

    def _risk_sets(self, y: Any, weights: Floats | None = None) -> RiskSets:
        self.needs_sandwich = "competing" in y.dtype.names
        if not self.needs_sandwich:
            return super()._risk_sets(y, weights)
        return SubdistributionSets(y["time"], y["event"], y["competing"], weights)


def _unpenalised(sets: RiskSets, rows: Floats, names: Any) -> Floats:
    basis, triangle = orthogonal(with_intercept(rows), names)
    basis, triangle = basis[:, 1:], triangle[1:, 1:]
    found = sets.fit(basis)
    information = sets.information(basis, basis @ found)
    if terms := separated(information, found, triangle, rows.std(axis=0), names[1:]):
        raise UnusableFit(
            f"separation: {terms} has a value with no events, or with all the first ones, in some "
            "training rows, so a coefficient would be infinite. Merge levels, or remove the term"
        )
    return np.asarray(np.linalg.solve(triangle, found))
