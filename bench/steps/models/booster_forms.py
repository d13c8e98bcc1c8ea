"""Read the trees of a fitted LightGBM or XGBoost model, for its portable form."""

import json
from typing import Any

import numpy as np

from bench.steps.forms import Form, Node, NotPortable, Score, Split

_LINKS = {
    objective: link
    for link, objectives in {
        "identity": (
            "regression regression_l1 huber fair quantile mape reg:squarederror "
            "reg:absoluteerror reg:pseudohubererror reg:quantileerror reg:squaredlogerror"
        ),
        "log": "poisson gamma tweedie count:poisson reg:gamma reg:tweedie",
        "logit": "binary cross_entropy binary:logistic reg:logistic",
        "softmax": "multiclass multi:softprob",
    }.items()
    for objective in objectives.split()
}
_LIGHTGBM_ZERO = float(np.float32(1e-35))  # It reads any smaller value as 0.


def lightgbm_form(model: Any) -> Form:
    """Return the portable form of a fitted LightGBM estimator."""
    dumped = model.booster_.dump_model()
    link = _link(dumped.get("objective", "custom").partition(" ")[0])
    trees = [_lightgbm_node(each["tree_structure"]) for each in dumped["tree_info"]]
    count = dumped["num_tree_per_iteration"]
    scale = count / len(trees) if dumped["average_output"] else 1.0
    return Form(link, [Score(trees=trees[k::count], scale=scale) for k in range(count)])


def _lightgbm_node(node: dict[str, Any]) -> Node:
    if "leaf_coeff" in node or node.get("missing_type") == "Zero":
        raise NotPortable("LightGBM with linear_tree or zero_as_missing")
    if "leaf_value" in node:
        return float(node["leaf_value"])
    column, threshold = node["split_feature"], node["threshold"]
    children = _lightgbm_node(node["left_child"]), _lightgbm_node(node["right_child"])
    if node["decision_type"] == "==":
        return Split(column, frozenset(map(int, str(threshold).split("||"))), False, *children)
    # A column that was complete in training reads a missing value as 0.
    missing_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
    if threshold == -_LIGHTGBM_ZERO:
        threshold = np.nextafter(threshold, -np.inf)
    return Split(column, float(threshold), missing_left, *children)


def xgboost_form(model: Any) -> Form:
    """Return the portable form of a fitted XGBoost estimator. Its first tree is its base margin."""
    booster = model.get_booster()
    if hasattr(model, "best_iteration"):
        booster = booster[: model.best_iteration + 1]
    dumped = json.loads(booster.save_raw("json"))
    link, kind = (
        _link(dumped["learner"]["objective"]["name"]),
        dumped["learner"]["gradient_booster"],
    )
    if kind["name"] == "gblinear" or model.multi_strategy == "multi_output_tree":
        raise NotPortable("XGBoost with gblinear or multi_output_tree")
    forest = kind.get("gbtree", kind)["model"]
    weights = kind.get("weight_drop") or [1.0] * len(forest["trees"])
    trees = [_xgboost_node(*each, 0) for each in zip(forest["trees"], weights, strict=True)]
    scores = []
    for output, margin in enumerate(_base_margins(dumped, forest["trees"], model.n_features_in_)):
        own = [tree for tree, k in zip(trees, forest["tree_info"], strict=True) if k == output]
        scores.append(Score(trees=[margin, *own], float32=True))
    return Form(link, scores)


def _xgboost_node(tree: dict[str, Any], weight: float, at: int) -> Node:
    value = tree["split_conditions"][at]
    if tree["left_children"][at] < 0:
        return float(weight * value)
    left = _xgboost_node(tree, weight, tree["left_children"][at])
    right = _xgboost_node(tree, weight, tree["right_children"][at])
    column, missing_left = tree["split_indices"][at], bool(tree["default_left"][at])
    if tree["split_type"][at]:  # The listed categories go right.
        position = tree["categories_nodes"].index(at)
        start, size = tree["categories_segments"][position], tree["categories_sizes"][position]
        codes = frozenset(tree["categories"][start : start + size])
        return Split(column, codes, not missing_left, right, left)
    return Split(column, _last_below(np.float32(value)), missing_left, left, right)


def _last_below(limit: np.float32) -> float:
    """Return the largest float64 that is below a limit once it is rounded to float32."""
    middle = (float(limit) + float(np.nextafter(limit, np.float32(-np.inf)))) / 2
    return middle if np.float32(middle) < limit else float(np.nextafter(middle, -np.inf))


def _base_margins(dumped: dict[str, Any], trees: list[dict[str, Any]], columns: int) -> list[float]:
    """Return the margin to which each output's trees add, to the last bit.

    XGBoost stores it only as a prediction, so the dump's `trees` are emptied and it is predicted.
    """
    from xgboost import Booster, DMatrix

    for tree in trees:
        tree["split_conditions"] = [0.0] * len(tree["split_conditions"])
    empty = Booster(model_file=bytearray(json.dumps(dumped).encode()))
    row = DMatrix(np.full((1, columns), np.nan))
    return list(empty.predict(row, output_margin=True, validate_features=False).ravel().tolist())


def _link(objective: str) -> str:
    if objective not in _LINKS:
        raise NotPortable(f'boosting with the objective "{objective}"')
    return _LINKS[objective]
