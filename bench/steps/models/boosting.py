"""scikit-learn's boosters: gradient boosting, its histogram variant, and AdaBoost."""

from collections import deque
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from bench.outcomes.outcome import predicting
from bench.steps.entry import Cost, Entry, Model, Params, or_log_link
from bench.steps.search_space import SearchSpace
from bench.steps.sizes import Sizes, SmallerModel, first_estimators
from bench.steps.stopping import DEFAULT_FRACTION, Batch, EarlyStopping

_AUTO_STOPPING_ROWS = 10_000  # Above this, histogram boosting stops early by default.


def _validation_fraction(params: Params, rows: int) -> float | None:
    return params.get("n_iter_no_change") and params.get("validation_fraction", DEFAULT_FRACTION)


def _fit_until_stalled(model: Any, train: Batch, validation: Batch) -> Any:
    """Fit gradient boosting, and stop early when the validation loss no longer improves by `tol`.

    The rule is scikit-learn's own, applied to validation rows that we choose.
    """
    from sklearn.metrics import log_loss

    classes = np.unique(train.y)
    losses, patience = [np.inf] * model.n_iter_no_change, model.n_iter_no_change
    stages = model.staged_predict_proba(validation.rows)  # A generator, read as the trees grow.

    def has_stalled(*_: Any) -> bool:
        risks = next(stages)
        loss = log_loss(validation.y, risks, sample_weight=validation.weights, labels=classes)
        losses.append(loss * (2 if len(classes) == 2 else 1))
        return bool(losses[-1] + model.tol >= max(losses[-patience - 1 : -1]))

    model.set_params(n_iter_no_change=None)
    return model.fit(*train, monitor=has_stalled)


_GRADIENT = Entry(
    "sklearn.ensemble:GradientBoostingClassifier",
    "gradient boosting",
    Cost(0.05, 1.5e-5, 1.1),
    search_space=SearchSpace(
        ("max_depth", "learning_rate", "n_estimators"),
        small=[(1, 0.1, [50, 100, 150]), (2, 0.05, [100])],
        large=[(1, 0.1, [150]), (4, 0.04, [100, 150])],
        fixed={"subsample": 0.7, "min_samples_leaf": 10, "max_features": "sqrt"},
    ),
    sizes=Sizes(
        ("n_estimators",),
        default=100,
        smaller=first_estimators,
        applies=lambda params: params.get("n_iter_no_change") is None,
    ),
)
GRADIENT_BOOSTING = Model(
    "gradient_boosting",
    classification=replace(
        _GRADIENT, early_stopping=EarlyStopping(_validation_fraction, _fit_until_stalled)
    ),
    regression=replace(
        _GRADIENT,
        target="sklearn.ensemble:GradientBoostingRegressor",
        params_in_unit=("min_impurity_decrease", "ccp_alpha", "n_iter_no_change"),
    ),
)


def _first_stages(model: Any, size: int) -> SmallerModel:
    staged = predicting(model, "staged_")
    return SmallerModel(lambda rows: deque(islice(staged(rows), size), 1)[0])


def _histogram_fraction(params: Params, rows: int) -> float | None:
    stops, size = params.get("early_stopping"), params.get("validation_fraction")
    if not size or not (rows > _AUTO_STOPPING_ROWS if stops == "auto" else stops):
        return None
    return float(size if size < 1 else size / rows)


def _fit_histogram(model: Any, train: Batch, validation: Batch) -> Any:
    rows, y, weights = validation
    model.set_params(early_stopping=True)
    return model.fit(*train, X_val=rows, y_val=y, sample_weight_val=weights)


_HISTOGRAM = Entry(
    "sklearn.ensemble:HistGradientBoostingClassifier",
    "histogram gradient boosting",
    Cost(0.12, 4e-7),
    search_space=SearchSpace(
        ("max_leaf_nodes", "learning_rate", "l2_regularization", "max_iter"),
        small=[(2, 0.15, 10, [50, 100]), (4, 0.1, 20, [50, 100])],
        large=[(4, 0.1, 20, [100]), (10, 0.08, 20, [50, 100])],
        fixed={
            "max_bins": 63,
            "early_stopping": False,
            "min_samples_leaf": 10,
            "max_features": 0.3,
        },
    ),
    sizes=Sizes(("max_iter",), default=100, smaller=_first_stages),
    early_stopping=EarlyStopping(_histogram_fraction, _fit_histogram),
)
HIST_GRADIENT_BOOSTING = Model(
    "hist_gradient_boosting",
    classification=_HISTOGRAM,
    regression=or_log_link(
        replace(
            _HISTOGRAM,
            target="sklearn.ensemble:HistGradientBoostingRegressor",
            params_in_unit=("loss",),
        ),
        {"loss": "poisson"},
    ),
)

_ADABOOST = Entry(
    "sklearn.ensemble:AdaBoostClassifier",
    "AdaBoost",
    Cost(0.06, 4e-6, 1.1),
    search_space=SearchSpace(("learning_rate", "n_estimators"), [(0.2, [25, 50]), (0.5, [25, 50])]),
    sizes=Sizes(
        ("n_estimators",),
        default=50,
        smaller=partial(first_estimators, per_tree=("estimators_", "estimator_weights_")),
    ),
)
ADABOOST = Model(
    "adaboost",
    classification=_ADABOOST,
    regression=replace(_ADABOOST, target="sklearn.ensemble:AdaBoostRegressor"),
)
