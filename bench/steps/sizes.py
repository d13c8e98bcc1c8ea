"""Derives models with fewer trees or neighbours from one larger fit, so tuning fits only once."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

from bench.arrays import Floats


@dataclass(frozen=True)
class Sizes:
    """How to derive a model with fewer trees or neighbours from a fitted, larger one."""

    names: tuple[str, ...]  # That hyperparameter, followed by its synonyms.
    default: int  # The library's default for it.
    smaller: Callable[[Any, int], Any]  # Given a fitted model and a size, returns that model.
    # Given the other hyperparameters, returns whether the result equals a fit of that size.
    applies: Callable[[Mapping[str, Any]], bool] = lambda params: True
    # Given the unfitted model, returns further arguments for its `fit`.
    fit_options: Callable[[Any], Mapping[str, Any]] = lambda model: {}
    # Given the fitted model and its training rows and labels, returns what `smaller` is given.
    prepare: Callable[[Any, Floats, Any], Any] = lambda model, rows, labels: model
    # With trees, time grows with the size, and rows can be predicted together or apart alike.
    counts_trees: bool = True


@dataclass(frozen=True)
class SmallerModel:
    """Predicts with part of a fitted model, such as a forest's first trees, to spare a fit."""

    predict: Callable[[Floats], Floats]  # For a classifier, this gives probabilities.
    importances: Callable[[], Floats] | None = None

    @property
    def predict_proba(self) -> Callable[[Floats], Floats]:
        return self.predict

    @property
    def feature_importances_(self) -> Floats | None:
        return self.importances() if self.importances else None


def first_estimators(model: Any, size: int, per_tree: tuple[str, ...] = ("estimators_",)) -> Any:
    """Copy a scikit-learn ensemble, keeping the first `size` items of each list in `per_tree`."""
    smaller = copy(model)
    smaller.n_estimators = size
    for attribute in per_tree:
        setattr(smaller, attribute, getattr(model, attribute)[:size])
    return smaller
