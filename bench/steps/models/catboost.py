"""CatBoost."""

from dataclasses import replace
from functools import partial
from typing import Any

from bench.outcomes.outcome import predicting
from bench.steps.entry import Cost, Entry, Model, Params, of_the_hazard, or_log_link
from bench.steps.search_space import SearchSpace
from bench.steps.sizes import Sizes, SmallerModel
from bench.steps.stopping import Batch, EarlyStopping


def _first_trees(model: Any, size: int) -> SmallerModel:
    smaller = model.copy()
    smaller.shrink(min(size, model.tree_count_))
    # The copy's `feature_importances_` are still those of all the trees.
    importances = partial(smaller.get_feature_importance, thread_count=1)
    return SmallerModel(predicting(smaller), importances)


def _can_shrink(params: Params) -> bool:
    # Unless they are set, these two follow from the number of trees.
    pinned = all(params.get(name) for name in ("learning_rate", "leaf_estimation_iterations"))
    shrinks = {"model_shrink_rate", "langevin", "posterior_sampling", "monotone_constraints"}
    symmetric = params.get("grow_policy") in (None, "SymmetricTree")
    return pinned and symmetric and not {*shrinks, "eval_fraction"} & params.keys()


def _fit_with_validation(model: Any, train: Batch, validation: Batch) -> Any:
    from catboost import Pool

    pool = Pool(validation.rows, validation.y, weight=validation.weights)
    model.set_params(eval_fraction=0)
    return model.fit(train.rows, train.y, sample_weight=train.weights, eval_set=pool)


_SPACE = SearchSpace(
    ("depth", "learning_rate", "l2_leaf_reg", "iterations"),
    small=[(2, 0.08, 5, [100]), (4, 0.05, 5, [200])],
    large=[(4, 0.05, 5, [200]), (6, 0.05, 10, [200])],
    fixed={"leaf_estimation_iterations": 1, "border_count": 32, "rsm": 0.5},
)
_CLASSIFIER = Entry(
    "catboost:CatBoostClassifier",
    "CatBoost",
    Cost(1.5, 5e-6),
    requirement=("catboost",),
    quiet={"thread_count": 1, "verbose": False, "allow_writing_files": False},
    quiet_prediction={"thread_count": 1},
    search_space=_SPACE,
    synonyms=(
        ("depth", "max_depth"),
        ("learning_rate", "eta"),
        ("l2_leaf_reg", "reg_lambda"),
        ("rsm", "colsample_bylevel"),
        ("border_count", "max_bin"),
    ),
    sizes=Sizes(
        ("iterations", "n_estimators", "num_trees", "num_boost_round"),
        default=1000,
        smaller=_first_trees,
        applies=_can_shrink,
    ),
    early_stopping=EarlyStopping(
        lambda params, rows: params.get("eval_fraction"), _fit_with_validation
    ),
)
_REGRESSOR = replace(
    _CLASSIFIER,
    target="catboost:CatBoostRegressor",
    params_in_unit=("loss_function", "objective", "langevin", "posterior_sampling"),
)

CATBOOST = Model(
    "catboost",
    classification=_CLASSIFIER,
    regression=or_log_link(_REGRESSOR, {"loss_function": "Poisson"}),
    survival=replace(
        of_the_hazard(_REGRESSOR),
        defaults={
            "loss_function": "Poisson",
            "depth": 4,
            "learning_rate": 0.05,
            "l2_leaf_reg": 10,
            "leaf_estimation_iterations": 1,
            "iterations": 100,
        },
        search_space=replace(
            _SPACE, small=[(2, 0.05, 10, [100, 200]), (4, 0.05, 10, [50, 100])], large=()
        ),
    ),
)
