"""Models whose smaller sizes, in trees or neighbours, can be read off one larger fit."""

from collections import deque
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.outcomes.outcome import predicting

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Sizes:
    names: tuple[str, ...]  # The parameter that gives the size, and its synonyms.
    default: int
    first: Callable[[Any, int], Any]  # From a fitted model and k, the model of size k.
    holds: Callable[[Params], bool] = lambda params: True
    fit_options: Callable[[Any], Params] = lambda model: {}  # For the fit that `first` reads.
    # From that fit and its rows and labels, what `first` is given in its place.
    reader: Callable[[Any, Floats, Any], Any] = lambda model, rows, labels: model
    counts_trees: bool = True  # So time grows with size, and no row's prediction affects another's.


@dataclass(frozen=True)
class _Smaller:
    """A model that predicts with part of a larger one."""

    predict: Callable[[Floats], Floats]  # A classifier's gives probabilities.
    importances: Callable[[], Floats] | None = None

    @property
    def predict_proba(self) -> Callable[[Floats], Floats]:
        return self.predict

    @property
    def feature_importances_(self) -> Floats | None:
        return self.importances() if self.importances else None


def _truncated(model: Any, size: int, per_tree: tuple[str, ...] = ("estimators_",)) -> Any:
    smaller = copy(model)
    smaller.n_estimators = size
    for attribute in per_tree:
        setattr(smaller, attribute, getattr(model, attribute)[:size])
    return smaller


def _first_staged(model: Any, size: int) -> _Smaller:
    staged = predicting(model, "staged_")
    return _Smaller(lambda rows: deque(islice(staged(rows), size), 1)[0])


def _xgboost_gains(model: Any, size: int) -> Floats:
    gains = model.get_booster()[:size].get_score(importance_type=model.importance_type or "gain")
    each = np.array([gains.get(f"f{column}", 0.0) for column in range(model.n_features_in_)])
    return np.asarray(each / (each.sum() or 1.0))


def _first_xgboost(model: Any, size: int) -> _Smaller:
    return _Smaller(
        partial(predicting(model), iteration_range=(0, size)),
        partial(_xgboost_gains, model, size),
    )


def _count_lightgbm_trees(model: Any) -> Params:
    """Record the trees after each round, as LightGBM discards a round that finds no split."""
    counts: list[int] = []
    model.trees_by_round = counts
    return {"callbacks": [lambda step: counts.append(step.model.current_iteration())]}


def _first_lightgbm(model: Any, rounds: int) -> _Smaller:
    size = model.trees_by_round[rounds - 1]
    return _Smaller(
        partial(predicting(model), num_iteration=size),
        partial(model.booster_.feature_importance, model.importance_type, size),
    )


def _first_catboost(model: Any, size: int) -> _Smaller:
    smaller = model.copy()
    smaller.shrink(min(size, model.tree_count_))
    # The copy's `feature_importances_` are still those of all the trees.
    importances = partial(smaller.get_feature_importance, thread_count=1)
    return _Smaller(predicting(smaller), importances)


def _neighbour_search(model: Any, rows: Floats, labels: Any) -> Any:
    from bench.steps.neighbours import NeighbourSearch

    return NeighbourSearch(model, rows, labels)


def _knn_holds(params: Params) -> bool:
    usual = {"weights": "uniform", "metric": "minkowski", "p": 2, "metric_params": None}
    return all(params.get(name, value) == value for name, value in usual.items())


def _xgboost_holds(params: Params) -> bool:
    drops = {"rate_drop", "one_drop", "early_stopping_rounds", "callbacks"} & params.keys()
    return params.get("booster") in (None, "gbtree") and not drops


def _lightgbm_holds(params: Params) -> bool:
    return params.get("boosting_type", "gbdt") == "gbdt" and "early_stopping_round" not in params


def _catboost_holds(params: Params) -> bool:
    # Unless pinned, these two follow from the number of trees.
    pinned = all(params.get(name) for name in ("learning_rate", "leaf_estimation_iterations"))
    shrinks = {"model_shrink_rate", "langevin", "posterior_sampling", "monotone_constraints"}
    symmetric = params.get("grow_policy") in (None, "SymmetricTree")
    return pinned and symmetric and not {*shrinks, "eval_fraction"} & params.keys()


KNN = Sizes(
    ("n_neighbors",),
    5,
    lambda search, k: _Smaller(partial(search.predict_proba, k)),
    _knn_holds,
    reader=_neighbour_search,
    counts_trees=False,
)
_TREES = ("n_estimators",)
FOREST = Sizes(_TREES, 100, _truncated)
GRADIENT_BOOSTING = Sizes(
    _TREES, 100, _truncated, lambda params: params.get("n_iter_no_change") is None
)
HIST_GRADIENT_BOOSTING = Sizes(("max_iter",), 100, _first_staged)
ADABOOST = Sizes(_TREES, 50, partial(_truncated, per_tree=("estimators_", "estimator_weights_")))
XGBOOST = Sizes(_TREES, 100, _first_xgboost, _xgboost_holds)
LIGHTGBM = Sizes(_TREES, 100, _first_lightgbm, _lightgbm_holds, _count_lightgbm_trees)
CATBOOST = Sizes(
    ("iterations", "n_estimators", "num_trees", "num_boost_round"),
    1000,
    _first_catboost,
    _catboost_holds,
)
