"""Probabilities for a model that gives only a decision function, such as an SVM."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from bench.arrays import Floats, Ints
from bench.metrics.logistic import expit
from bench.steps.holdout import FOLDS


class _Adapter(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Wraps a user's model as a scikit-learn classifier, and gives it only copies of the rows."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, rows: Floats, labels: Ints, sample_weight: Floats | None = None) -> Self:
        self.classes_, self.model_ = np.unique(labels), deepcopy(self.model)
        weighs = sample_weight is not None and has_fit_parameter(self.model, "sample_weight")
        weights = {"sample_weight": sample_weight} if weighs else {}
        self.model_.fit(rows.copy(), labels.copy(), **weights)
        return self

    def decision_function(self, rows: Floats) -> Floats:
        return np.asarray(self.model_.decision_function(rows.copy()))

    def predict(self, rows: Floats) -> Any:
        return self.model_.predict(rows.copy())  # Unused, but scikit-learn checks for it.

    @property
    def coef_(self) -> Any:
        return self.model_.coef_


class CalibratedMargin:
    """Turns a decision function into probabilities, by cross-validated Platt scaling."""

    def __init__(self, estimator: Any, adapt: bool = False) -> None:
        self.estimator, self.adapt = estimator, adapt

    def fit(self, rows: Floats, labels: Ints, sample_weight: Floats | None = None) -> Self:
        estimator = self.estimator
        # Weights inside the estimator alone would be undone by the calibration.
        params = estimator.get_params() if hasattr(estimator, "get_params") else {}
        if weighting := params.get("class_weight"):
            estimator = clone(estimator).set_params(class_weight=None)
            by_class = compute_sample_weight(weighting, labels)
            sample_weight = by_class if sample_weight is None else by_class * sample_weight
        folds = max(2, min(FOLDS, np.unique_counts(labels).counts.min()))
        estimator = _Adapter(estimator) if self.adapt else estimator
        self.model_ = CalibratedClassifierCV(estimator, cv=folds, ensemble=False)
        self.model_.fit(rows, labels, sample_weight=sample_weight)
        self.mirror_: float | None = None
        if len(self.model_.classes_) == 2:
            self._keep_ranking(rows[:: len(rows) // 200 + 1])
        return self

    def _keep_ranking(self, rows: Floats) -> None:
        """Mirror the fitted sigmoid if it slopes down, so that it does not reverse the ranking."""
        fitted = self.model_.calibrated_classifiers_[0].estimator
        margins = fitted.decision_function(rows)
        ends = rows[[margins.argmin(), margins.argmax()]]
        low, high = self.model_.predict_proba(ends)[:, 1]
        if high < low:
            self.mirror_ = float(_logits(self.model_.predict_proba(rows)).mean())

    def predict_proba(self, rows: Floats) -> Floats:
        probabilities = np.asarray(self.model_.predict_proba(rows))
        if self.mirror_ is None:
            return probabilities
        positive = 1 / (1 + np.exp(_logits(probabilities) - 2 * self.mirror_))
        return np.column_stack([1 - positive, positive])

    @property
    def coef_(self) -> Any:
        return self.model_.calibrated_classifiers_[0].estimator.coef_


class _Margins:
    """A stand-in model whose input is already a decision function, which it returns unchanged."""

    def fit(self, rows: Floats, labels: Ints) -> Self:
        return self

    def decision_function(self, rows: Floats) -> Floats:
        return rows[:, 0] if rows.shape[1] == 1 else rows


class HeldOutMargin:
    """A fitted model, with Platt scaling learnt from given out-of-fold decision values."""

    def __init__(self, model: Any, margins: Floats, labels: Ints, weights: Floats) -> None:
        self.model, self.sigmoid = model, CalibratedMargin(_Margins(), adapt=True)
        self.sigmoid.fit(margins.reshape(len(labels), -1), labels, weights)

    def predict_proba(self, rows: Floats) -> Floats:
        margins = np.asarray(self.model.decision_function(rows.copy()))
        return self.sigmoid.predict_proba(margins.reshape(len(rows), -1))

    @property
    def coef_(self) -> Any:
        return self.model.coef_


class UncalibratedSVC(SVC):  # type: ignore[misc]
    """An SVM of two classes whose outputs only rank the rows. Calibration takes five more fits."""

    def predict_proba(self, rows: Floats) -> Floats:
        positive = expit(self.decision_function(rows))
        return np.column_stack([1 - positive, positive])


def _logits(probabilities: Floats) -> Floats:
    logs = np.log(probabilities.clip(min=np.finfo(float).tiny))
    return np.asarray(logs[:, 1] - logs[:, 0])
