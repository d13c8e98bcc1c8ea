"""Early stopping on validation rows that foldbench chooses, and the rules that models share.

A library's own split could put a patient's rows, or synthetic copies of them, on both sides.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Floats

DEFAULT_FRACTION = 0.1  # scikit-learn's validation fraction, for libraries that have none.


class Batch(NamedTuple):
    """Rows with their outcomes and weights, in the form that an estimator's `fit` takes."""

    rows: Any
    y: Any
    weights: Floats | None


@dataclass(frozen=True)
class EarlyStopping:
    """Says when a model stops early, and how to fit it with given validation rows."""

    # Given its hyperparameters and the number of rows, returns the fraction held out, if any.
    fraction: Callable[[Mapping[str, Any], int], float | None]
    fit: Callable[[Any, Batch, Batch], Any]  # Given the model, the training and validation rows.
    splits_itself: bool = True  # If not, the library fails without validation rows.
    related_classes: tuple[str, ...] = ()  # Other classes of the library that stop in this way.


def fraction_for_epochs(params: Mapping[str, Any], rows: int) -> float | None:
    """Return the validation fraction of a scikit-learn model that trains in epochs."""
    stops = params.get("early_stopping") and params.get("solver") != "lbfgs"
    return params.get("validation_fraction", DEFAULT_FRACTION) if stops else None


def fit_by_epoch(model: Any, train: Batch, validation: Batch, keep_best: bool) -> Any:
    """Train an epoch at a time, until accuracy has not risen by `tol` for `n_iter_no_change`."""
    from sklearn.utils import check_random_state
    from sklearn.utils.class_weight import compute_class_weight

    classes = np.unique(train.y)
    # With a number as its seed, each epoch would take the rows in the same order.
    model.set_params(early_stopping=False, random_state=check_random_state(model.random_state))
    if getattr(model, "class_weight", None) == "balanced":  # partial_fit refuses the word.
        by_class = compute_class_weight("balanced", classes=classes, y=train.y)
        model.set_params(class_weight=dict(enumerate(by_class)))
    weights = {} if train.weights is None else {"sample_weight": train.weights}
    tol = -np.inf if model.tol is None else model.tol
    # The MLP, which keeps its best epoch, also waits one epoch longer.
    patience = model.n_iter_no_change + 1 if keep_best else model.n_iter_no_change
    kept, best, stalled = model, -np.inf, 0
    for _ in range(model.max_iter):
        model.partial_fit(train.rows, train.y, classes=classes, **weights)
        score = model.score(*validation)
        stalled = stalled + 1 if score < best + tol else 0
        if score > best:
            kept, best = deepcopy(model) if keep_best else model, score
        if stalled >= patience:
            break
    return kept


def fraction_for_rounds(params: Mapping[str, Any], rows: int) -> float | None:
    """Return the share of rows to hold out if a booster's parameters ask for early stopping."""
    names = "early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change"
    return DEFAULT_FRACTION if any((params.get(name) or 0) > 0 for name in names) else None
