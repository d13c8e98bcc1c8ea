"""Feature selectors. Each scores the columns, and keeps the best `k` or those above a threshold.

An outcome of floats is taken as continuous, and an outcome of integers as classes.
"""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import (
    RFE,
    chi2,
    mutual_info_classif,
    mutual_info_regression,
    r_regression,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import minmax_scale

from bench.arrays import Floats, Ints, Mask

DEFAULT_KEPT = 10
_MAX_COLUMNS_REMOVED_SINGLY = 100


class _Ranking(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self, k: int | None = None, threshold: float | None = None, random_state: int | None = None
    ) -> None:
        self.k = k
        self.threshold = threshold
        self.random_state = random_state

    def scores(self, rows: Floats, labels: Ints) -> Floats:
        raise NotImplementedError

    def check_params(self) -> None:
        if self.k is not None and not (isinstance(self.k, Integral) and self.k >= 1):
            raise ValueError(f'"k" must be a whole number of 1 or more, not {self.k!r}')
        if self.threshold is not None and not isinstance(self.threshold, Real):
            raise ValueError(f'"threshold" must be a number, not {self.threshold!r}')

    def fit(self, rows: Floats, labels: Ints) -> Self:
        scores = np.nan_to_num(self.scores(rows, labels), nan=-np.inf)
        most = self.k or (DEFAULT_KEPT if self.threshold is None else len(scores))
        self.support_ = np.zeros(len(scores), dtype=bool)
        self.support_[np.argsort(scores, kind="stable")[-most:]] = True  # As SelectKBest does.
        if self.threshold is not None:
            self.support_ &= scores >= self.threshold
        if not self.support_.any():
            raise ValueError(f"no feature scores {self.threshold} or more. Lower the threshold")
        return self

    def get_support(self) -> Mask:
        return self.support_

    def transform(self, rows: Floats) -> Floats:
        return rows[:, self.support_]


class Pearson(_Ranking):
    """Scores a column by its largest absolute correlation with the outcome or a class."""

    def scores(self, rows: Floats, labels: Ints) -> Floats:
        classes = np.unique(labels)
        classes = classes[1:] if len(classes) == 2 else classes
        targets = [labels] if _is_continuous(labels) else [labels == label for label in classes]
        each = [r_regression(rows, target.astype(float)) for target in targets]
        return np.where(np.ptp(rows, axis=0) > 0, np.abs(each).max(axis=0), 0.0)


class ChiSquare(_Ranking):
    def scores(self, rows: Floats, labels: Ints) -> Floats:
        # The test refuses negative values, which most scalers give.
        return np.asarray(chi2(minmax_scale(rows).clip(min=0), labels)[0])


class MutualInformation(_Ranking):
    def scores(self, rows: Floats, labels: Ints) -> Floats:
        score = mutual_info_regression if _is_continuous(labels) else mutual_info_classif
        return np.asarray(score(rows, labels, random_state=self.random_state))


class RecursiveElimination(_Ranking):
    def __init__(self, k: int | None = None, random_state: int | None = None) -> None:
        super().__init__(k, None, random_state)

    def scores(self, rows: Floats, labels: Ints) -> Floats:
        columns = rows.shape[1]
        if columns <= (kept := self.k or DEFAULT_KEPT):
            return np.ones(columns)
        step = 1 if columns <= _MAX_COLUMNS_REMOVED_SINGLY else 0.05
        model = Ridge() if _is_continuous(labels) else LogisticRegression()
        search = RFE(model, n_features_to_select=kept, step=step)
        return np.asarray(-search.fit(rows, labels).ranking_, dtype=float)


class Shap(_Ranking):
    """Scores a column by its mean absolute SHAP value in a default XGBoost model."""

    def scores(self, rows: Floats, labels: Ints) -> Floats:
        from xgboost import DMatrix, XGBClassifier, XGBRegressor

        kind: Any
        if _is_continuous(labels):  # XGBoost's fit depends on the outcome's unit.
            kind, unit = XGBRegressor, float(labels.std()) or 1.0
            target = (labels - labels.mean()) / unit
        else:
            kind, unit, target = XGBClassifier, 1.0, np.unique_inverse(labels).inverse_indices
        model = kind(n_jobs=1, random_state=self.random_state).fit(rows, target)
        shares = model.get_booster().predict(DMatrix(rows, nthread=1), pred_contribs=True)
        sizes = np.abs(shares[..., :-1]).reshape(-1, rows.shape[1]).mean(axis=0)
        return np.asarray(sizes * unit, float)


def _is_continuous(labels: Ints) -> bool:
    return np.issubdtype(labels.dtype, np.floating)
