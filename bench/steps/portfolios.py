"""The settings that `tune = "auto"` tries, as measured by perf/portfolios.py.

They are few because inner folds of a small table cannot tell many apart, and regularised because
tuning by AUC would not notice overconfident risks.
"""

from dataclasses import dataclass, replace
from typing import Any

from bench.steps.catalogue import BY_TASK, Params

_LARGE_ROWS = 1500
_LONG_ROWS = 10_000
_WIDE_COLUMNS = 100

Values = list[tuple[Any, ...]]


@dataclass(frozen=True)
class _Portfolio:
    """One tuple of values for each fit. A booster's ends in the tree counts read off that fit."""

    names: str
    fixed: Params
    small: Values
    large: Values | None = None
    wide: Values | None = None


_PORTFOLIOS = {
    "logistic": _Portfolio(
        "C", {"max_iter": 1000}, [(0.1,), (0.03,), (1.0,)], wide=[(0.01,), (0.003,), (0.03,)]
    ),
    "knn": _Portfolio("n_neighbors", {}, [(80,), (40,), (20,)]),
    "naive_bayes": _Portfolio("var_smoothing", {}, [(3.0,), (1.0,), (1e-9,)]),
    "svm": _Portfolio(
        "C gamma",
        {},
        small=[(10.0, 0.003), (1.0, 0.003), (1.0, "scale")],
        wide=[(1.0, "scale"), (4.0, "scale")],
    ),
    "sgd": _Portfolio(
        "alpha penalty",
        {"learning_rate": "adaptive", "eta0": 0.01},
        small=[(0.1, "elasticnet"), (0.01, "elasticnet"), (0.3, "l2")],
        wide=[(0.3, "elasticnet"), (0.1, "elasticnet"), (0.3, "l2")],
    ),
    "decision_tree": _Portfolio(
        "max_depth min_samples_leaf",
        {"criterion": "entropy"},
        small=[(4, 60), (3, 25), (2, 10)],
        large=[(6, 60), (4, 60), (4, 25)],
    ),
    "random_forest": _Portfolio(
        "min_samples_leaf", {"criterion": "entropy"}, [(12,), (5,), (30,)], wide=[(5,), (2,)]
    ),
    "extra_trees": _Portfolio(
        "min_samples_leaf max_features",
        {"criterion": "entropy"},
        small=[(8, 0.5), (5, "sqrt"), (2, "sqrt")],
        wide=[(2, "sqrt"), (5, "sqrt")],
    ),
    "gradient_boosting": _Portfolio(
        "max_depth learning_rate",
        {"subsample": 0.7, "min_samples_leaf": 10, "max_features": "sqrt"},
        small=[(1, 0.1, [50, 100, 150]), (2, 0.05, [100])],
        large=[(1, 0.1, [150]), (4, 0.04, [100, 150])],
    ),
    "hist_gradient_boosting": _Portfolio(
        "max_leaf_nodes learning_rate l2_regularization",
        {"max_bins": 63, "early_stopping": False, "min_samples_leaf": 10, "max_features": 0.3},
        small=[(2, 0.15, 10, [50, 100]), (4, 0.1, 20, [50, 100])],
        large=[(4, 0.1, 20, [100]), (10, 0.08, 20, [50, 100])],
    ),
    "adaboost": _Portfolio("learning_rate", {}, [(0.2, [25, 50]), (0.5, [25, 50])]),
    "mlp": _Portfolio(
        "alpha",
        {"hidden_layer_sizes": [32], "learning_rate_init": 0.01, "tol": 0.001, "max_iter": 1000},
        small=[(10.0,), (3.0,)],
        large=[(1.0,), (3.0,)],
    ),
    "xgboost": _Portfolio(
        "max_depth learning_rate colsample_bynode min_child_weight reg_lambda",
        {"subsample": 0.6, "max_bin": 32},
        small=[(4, 0.1, 0.25, 0, 30, [100, 200]), (1, 0.1, 0.3, 1, 10, [100])],
        large=[(4, 0.1, 0.25, 0, 30, [100, 200]), (6, 0.05, 0.5, 1, 5, [100])],
    ),
    "lightgbm": _Portfolio(
        "num_leaves learning_rate extra_trees min_child_samples colsample_bytree reg_lambda",
        {"subsample": 0.7, "max_bin": 63},
        small=[(4, 0.1, True, 3, 1.0, 20, [100, 200]), (2, 0.1, False, 5, 0.5, 5, [50, 100])],
        large=[(4, 0.1, True, 3, 1.0, 20, [100, 200]), (24, 0.05, False, 10, 0.7, 5, [100])],
        wide=[(4, 0.05, False, 10, 0.3, 5, [100, 200]), (2, 0.1, False, 5, 0.5, 5, [50, 100])],
    ),
    "catboost": _Portfolio(
        "depth learning_rate l2_leaf_reg",
        {"leaf_estimation_iterations": 1, "border_count": 32, "rsm": 0.5},
        small=[(2, 0.08, 5, [100]), (4, 0.05, 5, [200])],
        large=[(4, 0.05, 5, [200]), (6, 0.05, 10, [200])],
    ),
}
_TREES = ("decision_tree", "random_forest", "extra_trees")
_REGRESSION = {
    **_PORTFOLIOS,
    **{name: replace(_PORTFOLIOS[name], fixed={}) for name in _TREES},
    "linear": _Portfolio(
        "alpha", {}, [(10.0,), (100.0,), (1.0,)], wide=[(100.0,), (1000.0,), (10.0,)]
    ),
    "random_forest": _Portfolio(
        "min_samples_leaf max_features", {}, [(5, 0.33), (15, 0.33), (3, 0.7)]
    ),
    "svm": _Portfolio("C", {}, [(0.3,), (3.0,), (1.0,)]),
    "knn": _Portfolio("n_neighbors", {}, [(40,), (20,), (10,)]),
}
_SURVIVAL = {
    **_PORTFOLIOS,
    "cox": _Portfolio("alpha", {}, [(10.0,), (50.0,), (1.0,)], wide=[(100.0,), (1000.0,), (10.0,)]),
    "random_forest": _Portfolio(
        "min_samples_leaf max_features", {}, [(15, "sqrt"), (5, "sqrt"), (20, 0.6)]
    ),
    "catboost": replace(
        _PORTFOLIOS["catboost"],
        small=[(2, 0.05, 10, [100, 200]), (4, 0.05, 10, [50, 100])],
        large=None,
    ),
    "xgboost": replace(
        _PORTFOLIOS["xgboost"],
        small=[(2, 0.1, 0.5, 1, 30, [100, 200]), (4, 0.1, 0.25, 0, 30, [50, 100])],
        large=[(2, 0.1, 0.5, 1, 30, [100, 200]), (4, 0.1, 0.5, 1, 30, [50, 100])],
    ),
    "extra_trees": _Portfolio(
        "min_samples_leaf max_features", {}, [(10, 0.5), (5, 0.5), (20, 1.0)]
    ),
}
_BY_TASK = dict(zip(BY_TASK, (_PORTFOLIOS, _REGRESSION, _SURVIVAL), strict=True))


def portfolio(model: str, rows: int, columns: int, task: str) -> list[dict[str, Any]]:
    """Return a built-in model's candidates for a table of this size, in order of preference."""
    if model not in _BY_TASK[task] or model not in BY_TASK[task]:
        return [{}]
    entry, sizes = _BY_TASK[task][model], BY_TASK[task][model].sizes
    fits = entry.small
    if rows >= _LARGE_ROWS:
        fits = entry.large or fits
    elif columns >= _WIDE_COLUMNS:
        fits = entry.wide or fits
    if model == "knn":  # An inner fit may have only a third of the rows.
        fits = [(k,) for (k,) in fits if k <= rows // 4] or [(max(1, rows // 4),)]
    if model == "svm" and rows > _LONG_ROWS:  # Its time grows with the square of the rows.
        fits = fits[-1:]
    names, candidates = entry.names.split(), []
    for values in fits:
        setting = dict(zip(names, values, strict=False)) | dict(entry.fixed)
        if sizes and len(values) > len(names):
            counts = [*values[-1], 2 * values[-1][-1]] if rows > _LONG_ROWS else values[-1]
            candidates += [setting | {sizes.names[0]: count} for count in counts]
        else:
            candidates.append(setting)
    return candidates
