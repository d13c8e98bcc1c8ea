"""LightGBM."""

from dataclasses import replace
from functools import partial
from typing import Any

from bench.outcomes.outcome import predicting
from bench.steps.entry import Cost, Entry, Model, Params, of_the_hazard, or_log_link
from bench.steps.models.booster_forms import lightgbm_form
from bench.steps.search_space import SearchSpace
from bench.steps.sizes import Sizes, SmallerModel
from bench.steps.stopping import Batch, EarlyStopping, fraction_for_rounds

_KEYWORD_PARAMS = (
    "drop_rate", "early_stopping_round", "extra_trees", "feature_fraction_bynode",
    "is_unbalance", "linear_tree", "max_bin", "max_delta_step", "max_drop", "min_data_in_bin",
    "monotone_constraints", "path_smooth", "scale_pos_weight", "skip_drop", "verbosity",
)  # fmt: skip


def _count_trees(model: Any) -> Params:
    """Return fit options that count the trees after each round, as a round may find no split."""
    counts: list[int] = []
    model.trees_by_round = counts
    return {"callbacks": [lambda step: counts.append(step.model.current_iteration())]}


def _first_rounds(model: Any, rounds: int) -> SmallerModel:
    trees = model.trees_by_round[rounds - 1]
    return SmallerModel(
        partial(predicting(model), num_iteration=trees),
        partial(model.booster_.feature_importance, model.importance_type, trees),
    )


def _keeps_every_tree(params: Params) -> bool:
    return params.get("boosting_type", "gbdt") == "gbdt" and "early_stopping_round" not in params


def _fit_with_validation(model: Any, train: Batch, validation: Batch) -> Any:
    rows, y, weights = validation
    given = {"eval_X": rows, "eval_y": y, "eval_sample_weight": [weights]}
    return model.fit(train.rows, train.y, sample_weight=train.weights, **given)


_CLASSIFIER = Entry(
    "lightgbm:LGBMClassifier",
    "LightGBM",
    Cost(0.03, 4e-7),
    requirement=("lightgbm",),
    # Without force_col_wise it chooses a layout by timing both, so sums differ between runs.
    quiet={"n_jobs": 1, "verbose": -1, "force_col_wise": True},
    search_space=SearchSpace(
        ("num_leaves", "learning_rate", "extra_trees", "min_child_samples", "colsample_bytree",
         "reg_lambda", "n_estimators"),
        small=[(4, 0.1, True, 3, 1.0, 20, [100, 200]), (2, 0.1, False, 5, 0.5, 5, [50, 100])],
        large=[(4, 0.1, True, 3, 1.0, 20, [100, 200]), (24, 0.05, False, 10, 0.7, 5, [100])],
        wide=[(4, 0.05, False, 10, 0.3, 5, [100, 200]), (2, 0.1, False, 5, 0.5, 5, [50, 100])],
        fixed={"subsample": 0.7, "max_bin": 63},
    ),
    implied=lambda params: {"subsample_freq": 1} if "subsample" in params else {},
    further_params=_KEYWORD_PARAMS,
    sizes=Sizes(("n_estimators",), 100, _first_rounds, _keeps_every_tree, _count_trees),
    early_stopping=EarlyStopping(fraction_for_rounds, _fit_with_validation, splits_itself=False),
    portable=lightgbm_form,
)  # fmt: skip
_REGRESSOR = replace(
    _CLASSIFIER,
    target="lightgbm:LGBMRegressor",
    params_in_unit=("objective", "reg_alpha", "min_split_gain", "max_delta_step"),
)

LIGHTGBM = Model(
    "lightgbm",
    classification=_CLASSIFIER,
    regression=or_log_link(_REGRESSOR, {"objective": "poisson"}),
    survival=replace(
        of_the_hazard(_REGRESSOR),
        defaults={"objective": "poisson", "num_leaves": 4, "learning_rate": 0.1, "reg_lambda": 30},
    ),
)
