"""XGBoost."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.outcomes.outcome import predicting
from bench.steps.entry import Cost, Entry, Model, Params, of_the_hazard, or_log_link
from bench.steps.models.booster_forms import xgboost_form
from bench.steps.search_space import SearchSpace
from bench.steps.sizes import Sizes, SmallerModel
from bench.steps.stopping import Batch, EarlyStopping, fraction_for_rounds


def _importances(model: Any, size: int) -> Floats:
    gains = model.get_booster()[:size].get_score(importance_type=model.importance_type or "gain")
    each = np.array([gains.get(f"f{column}", 0.0) for column in range(model.n_features_in_)])
    return np.asarray(each / (each.sum() or 1.0))


def _first_rounds(model: Any, size: int) -> SmallerModel:
    predict = partial(predicting(model), iteration_range=(0, size))
    return SmallerModel(predict, partial(_importances, model, size))


def _keeps_every_tree(params: Params) -> bool:
    drops = {"rate_drop", "one_drop", "early_stopping_rounds", "callbacks"} & params.keys()
    return params.get("booster") in (None, "gbtree") and not drops


def _fit_with_validation(model: Any, train: Batch, validation: Batch) -> Any:
    given = {"eval_set": [validation[:2]], "sample_weight_eval_set": [validation.weights]}
    return model.fit(train.rows, train.y, sample_weight=train.weights, verbose=False, **given)


_SPACE = SearchSpace(
    ("max_depth", "learning_rate", "colsample_bynode", "min_child_weight", "reg_lambda",
     "n_estimators"),
    small=[(4, 0.1, 0.25, 0, 30, [100, 200]), (1, 0.1, 0.3, 1, 10, [100])],
    large=[(4, 0.1, 0.25, 0, 30, [100, 200]), (6, 0.05, 0.5, 1, 5, [100])],
    fixed={"subsample": 0.6, "max_bin": 32},
)  # fmt: skip
_CLASSIFIER = Entry(
    "xgboost:XGBClassifier",
    "XGBoost",
    Cost(0.04, 5e-7),
    requirement=("xgboost-cpu", "xgboost"),
    quiet={"n_jobs": 1, "verbosity": 0},
    search_space=_SPACE,
    further_params=("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type"),
    sizes=Sizes(("n_estimators",), default=100, smaller=_first_rounds, applies=_keeps_every_tree),
    early_stopping=EarlyStopping(fraction_for_rounds, _fit_with_validation, splits_itself=False),
    portable=xgboost_form,
)
_REGRESSOR = replace(_CLASSIFIER, target="xgboost:XGBRegressor", depends_on_unit=True)

XGBOOST = Model(
    "xgboost",
    classification=_CLASSIFIER,
    regression=or_log_link(_REGRESSOR, {"objective": "count:poisson"}),
    survival=replace(
        of_the_hazard(_REGRESSOR),
        defaults={
            "objective": "count:poisson",
            "max_depth": 2,
            "learning_rate": 0.1,
            "reg_lambda": 30,
            "subsample": 0.6,
            "colsample_bynode": 0.5,
        },
        search_space=replace(
            _SPACE,
            small=[(2, 0.1, 0.5, 1, 30, [100, 200]), (4, 0.1, 0.25, 0, 30, [50, 100])],
            large=[(2, 0.1, 0.5, 1, 30, [100, 200]), (4, 0.1, 0.5, 1, 30, [50, 100])],
        ),
    ),
)
