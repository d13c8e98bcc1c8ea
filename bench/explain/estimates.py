"""Confidence intervals and tests for linear combinations of a regression's coefficients."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.steps.regression import Firth

Row = dict[str, Any]


class Profile(NamedTuple):
    """A Firth regression with its training rows, for inference from its penalised likelihood."""

    model: Firth
    rows: Floats
    y: Ints


class Estimates(NamedTuple):
    """A regression's coefficients and their covariance matrix, for each imputed data set."""

    coefficients: Floats
    covariances: Floats | None
    df: int  # Without missing values.
    uses_t: bool = False  # Whether the df apply even then.
    profile: Profile | None = None  # It replaces Wald's intervals and tests.

    def of(self, contrasts: Floats) -> Iterator[Row]:
        """Yield each contrast's estimate and 95% confidence limits, pooled by Rubin's rules."""
        each = self.coefficients @ contrasts.T
        means, errors = each.mean(axis=0), np.full(len(contrasts), np.nan)
        quantiles = np.full(len(contrasts), NormalDist().inv_cdf(0.975))
        if self.covariances is not None:
            within = (contrasts @ self.covariances.mean(axis=0) * contrasts).sum(axis=1)
            within[within <= 0] = np.nan  # As of a baseline hazard.
            between = (self._spread(each) ** 2).sum(axis=0)
            errors = np.sqrt(within + between)
            if (df := self._df(between / errors**2)) is not None:
                from scipy.special import stdtrit

                quantiles = stdtrit(df, 0.975)
        limits = means[:, None] + np.outer(quantiles * errors, [-1, 1])
        if self.profile:
            model, rows, y = self.profile
            limits = model.profile_limits(rows, y, contrasts)
        for mean, error, (low, high) in zip(means, errors, limits, strict=True):
            found = {"standard_error": error, "low": low, "high": high}
            yield {"coefficient": mean} | (dict.fromkeys(found) if np.isnan(error) else found)

    def test(self, contrasts: Floats) -> Row | None:
        """Test that all the contrasts are 0. Return None if their covariance is not known.

        Several imputations are pooled by the statistic D1 of Li, Raghunathan and Rubin (1991). The
        p-value is from the F distribution wherever confidence intervals are from the t.
        """
        from scipy.special import chdtrc, fdtrc

        if self.covariances is None or (count := len(contrasts)) > self.df:
            return None
        if self.profile:
            model, rows, y = self.profile
            chi2, df = model.likelihood_ratio(rows, y, contrasts), None
        else:
            within = contrasts @ self.covariances.mean(axis=0) @ contrasts.T
            errors = np.sqrt(within.diagonal())  # A spline's columns can differ vastly in size.
            each = self.coefficients @ contrasts.T / errors
            inverse = np.linalg.pinv(within / np.outer(errors, errors), hermitian=True)
            mean, spread = each.mean(axis=0), self._spread(each)
            increase = (spread @ inverse * spread).sum() / count
            chi2 = mean @ inverse @ mean / (1 + increase)
            df = self._df(increase / (1 + increase), count)
        p_value = chdtrc(count, chi2) if df is None else fdtrc(count, df, chi2 / count)
        return {"chi2": float(chi2), "df": count, "p_value": float(p_value)}

    @staticmethod
    def _spread(each: Floats) -> Floats:
        """Return the imputations' deviations, scaled so that their squares sum to Rubin's term."""
        count = len(each)
        return np.asarray((each - each.mean(axis=0)) * np.sqrt((1 + 1 / count) / max(count - 1, 1)))

    def _df(self, lost: Floats, contrasts: int = 1) -> Floats | None:
        """Return the degrees of freedom of an estimated variance, or None if it is taken as known.

        Under multiple imputation they are Barnard and Rubin's. `lost` is the share of the variance
        that is due to missing values.
        """
        if (count := len(self.coefficients)) == 1:
            return np.full(np.shape(lost), float(self.df)) if self.uses_t else None
        observed = (self.df + 1) / (self.df + 3) * self.df * (1 - lost)
        return 1 / (lost**2 / (contrasts * (count - 1)) + 1 / observed)
