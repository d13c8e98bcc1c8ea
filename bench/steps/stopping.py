"""Each library's early stopping: when it is on, and how to run it on given validation rows."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bench.steps.catalogue import Params
from bench.steps.holdout import Validation
from bench.steps.preparation import Prepared

USUAL_SHARE = 0.1  # scikit-learn's, for libraries that have no such parameter.
_AUTO_ROWS = 10_000


@dataclass(frozen=True)
class Stopping:
    share: Callable[[Params, int], float | None]  # Held out of so many rows; nothing when off.
    fit: Callable[[Any, Prepared, Validation], Any]
    splits_itself: bool = True  # Otherwise the library fails without validation rows.


def stopping_of(model: Any, rows: int) -> tuple[Stopping, float] | None:
    """Return how a model stops early and the share that it holds out, if it does."""
    for kind in type(model).__mro__:
        if stopping := _STOPPING.get((kind.__module__.partition(".")[0], kind.__name__)):
            share = stopping.share(model.get_params(), rows)
            return (stopping, share) if share else None
    return None


def takes_validation(model: Any) -> bool:
    """Return whether `Stopping.fit` can do all that the model's own fit would."""
    libraries = {library for library, _ in _STOPPING}
    has_own_fit = model.fit.__module__.partition(".")[0] not in libraries
    return not has_own_fit and model.get_params().get("learning_rate") != "adaptive"


def _epoch_share(params: Params, rows: int) -> float | None:
    stops = params.get("early_stopping") and params.get("solver") != "lbfgs"
    return params.get("validation_fraction", USUAL_SHARE) if stops else None


def _fit_by_epoch(model: Any, train: Prepared, held: Validation, keep_best: bool) -> Any:
    """Apply scikit-learn's rule: stop when accuracy has not risen by `tol` for some epochs."""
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
    kept, best, stalled = model, -np.inf, 0
    for _ in range(model.max_iter):
        model.partial_fit(train.rows, train.y, classes=classes, **weights)
        score = model.score(*held)
        stalled = stalled + 1 if score < best + tol else 0
        if score > best:
            kept, best = deepcopy(model) if keep_best else model, score
        if stalled >= model.n_iter_no_change + keep_best:  # An MLP waits one epoch longer.
            break
    return kept


def _boosting_share(params: Params, rows: int) -> float | None:
    return params.get("n_iter_no_change") and params.get("validation_fraction", USUAL_SHARE)


def _fit_boosting(model: Any, train: Prepared, held: Validation) -> Any:
    """Apply scikit-learn's rule: stop when the deviance beats none of the last few by `tol`."""
    from sklearn.metrics import log_loss

    classes = np.unique(train.y)
    losses, patience = [np.inf] * model.n_iter_no_change, model.n_iter_no_change
    stages = model.staged_predict_proba(held.rows)  # A generator, read as the trees are grown.

    def has_stalled(*_: Any) -> bool:
        loss = log_loss(held.y, next(stages), sample_weight=held.weights, labels=classes)
        losses.append(loss * (2 if len(classes) == 2 else 1))
        return bool(losses[-1] + model.tol >= max(losses[-patience - 1 : -1]))

    model.set_params(n_iter_no_change=None)
    return model.fit(train.rows, train.y, train.weights, monitor=has_stalled)


def _histogram_share(params: Params, rows: int) -> float | None:
    stops, size = params.get("early_stopping"), params.get("validation_fraction")
    if not size or not (rows > _AUTO_ROWS if stops == "auto" else stops):
        return None
    return float(size if size < 1 else size / rows)


def _fit_histogram(model: Any, train: Prepared, held: Validation) -> Any:
    given = {"X_val": held.rows, "y_val": held.y, "sample_weight_val": held.weights}
    model.set_params(early_stopping=True)
    return model.fit(train.rows, train.y, train.weights, **given)


def _rounds_share(params: Params, rows: int) -> float | None:
    names = "early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change"
    return USUAL_SHARE if any((params.get(name) or 0) > 0 for name in names) else None


def _fit_xgboost(model: Any, train: Prepared, held: Validation) -> Any:
    given = {"eval_set": [held[:2]], "sample_weight_eval_set": [held.weights]}
    return model.fit(train.rows, train.y, sample_weight=train.weights, verbose=False, **given)


def _fit_lightgbm(model: Any, train: Prepared, held: Validation) -> Any:
    given = {"eval_X": held.rows, "eval_y": held.y, "eval_sample_weight": [held.weights]}
    return model.fit(train.rows, train.y, sample_weight=train.weights, **given)


def _fit_catboost(model: Any, train: Prepared, held: Validation) -> Any:
    from catboost import Pool

    given = Pool(held.rows, held.y, weight=held.weights)
    model.set_params(eval_fraction=0)
    return model.fit(train.rows, train.y, sample_weight=train.weights, eval_set=given)


_LINEAR = Stopping(_epoch_share, partial(_fit_by_epoch, keep_best=False))
_STOPPING = {
    ("sklearn", "MLPClassifier"): Stopping(_epoch_share, partial(_fit_by_epoch, keep_best=True)),
    ("sklearn", "SGDClassifier"): _LINEAR,
    ("sklearn", "Perceptron"): _LINEAR,
    ("sklearn", "PassiveAggressiveClassifier"): _LINEAR,
    ("sklearn", "GradientBoostingClassifier"): Stopping(_boosting_share, _fit_boosting),
    ("sklearn", "HistGradientBoostingClassifier"): Stopping(_histogram_share, _fit_histogram),
    ("xgboost", "XGBClassifier"): Stopping(_rounds_share, _fit_xgboost, splits_itself=False),
    ("lightgbm", "LGBMClassifier"): Stopping(_rounds_share, _fit_lightgbm, splits_itself=False),
    ("catboost", "CatBoostClassifier"): Stopping(
        lambda params, rows: params.get("eval_fraction"), _fit_catboost
    ),
}
# These libraries' regressors stop in the same way. The others split their training rows themselves.
_STOPPING |= {
    (library, name.replace("Classifier", "Regressor")): stopping
    for (library, name), stopping in _STOPPING.items()
    if library != "sklearn" or stopping.fit is _fit_histogram
}
