"""The settings that portfolios are chosen from, and their cached out-of-fold predictions."""

import hashlib
import time
import warnings
from functools import lru_cache
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from portfolio_tables import load
from sklearn.impute import SimpleImputer
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.steps.catalogue import MODELS
from bench.steps.margins import CalibratedMargin
from bench.steps.setting import Setting
from bench.steps.stopping import Batch

Params = dict[str, Any]


class Pool(NamedTuple):
    settings: list[Params]
    sizes: tuple[int | None, ...] = (None,)  # Tree counts, all read off one fit.
    folds: int = 4
    most_cells: float = np.inf  # Larger tables are left out, to save time.


def grid(**values: list[Any]) -> list[Params]:
    return list(ParameterGrid(values))


def each(common: Params, names: str, *rows: tuple[Any, ...]) -> list[Params]:
    return [common | dict(zip(names.split(), row, strict=True)) for row in rows]


_BOOSTED = (25, 50, 100, 200)
POOLS = {
    "logistic": Pool(grid(C=[0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0], max_iter=[1000])),
    "lightgbm": Pool(
        each(
            {"subsample": 0.7, "max_bin": 63},
            "num_leaves learning_rate extra_trees min_child_samples colsample_bytree reg_lambda",
            (2, 0.1, False, 5, 0.5, 5), (2, 0.15, True, 5, 0.5, 5),
            (4, 0.05, False, 10, 0.3, 5), (4, 0.1, True, 5, 0.5, 10), (4, 0.1, True, 3, 1.0, 20),
            (8, 0.05, True, 5, 0.5, 1), (8, 0.1, True, 3, 0.7, 30), (8, 0.05, False, 5, 0.5, 20),
            (16, 0.05, True, 3, 0.8, 5), (24, 0.05, False, 10, 0.7, 5),
        ),
        _BOOSTED,
    ),
    "extra_trees": Pool(
        each(
            {"criterion": "entropy"}, "min_samples_leaf max_features",
            (2, "sqrt"), (5, "sqrt"), (3, 0.5), (8, 0.5), (15, 0.8),
        ),
        (50, 100),
    ),
    "random_forest": Pool(
        each(
            {"criterion": "entropy"}, "min_samples_leaf max_features",
            (2, "sqrt"), (5, "sqrt"), (12, "sqrt"), (30, "sqrt"), (4, 0.12),
        ),
        (50, 100),
    ),
    "xgboost": Pool(
        each(
            {"subsample": 0.6, "max_bin": 32},
            "max_depth learning_rate colsample_bynode min_child_weight reg_lambda",
            (1, 0.1, 0.3, 1, 10), (2, 0.1, 0.15, 0.5, 20), (2, 0.05, 0.5, 1, 5),
            (3, 0.05, 0.2, 1, 5), (4, 0.1, 0.25, 0, 30), (6, 0.05, 0.5, 1, 5),
        ),
        _BOOSTED,
    ),
    "knn": Pool(grid(n_neighbors=[5, 10, 20, 40, 80], weights=["uniform", "distance"])),
    "naive_bayes": Pool(grid(var_smoothing=[1e-9, 0.01, 0.1, 0.3, 1.0, 3.0])),
    "decision_tree": Pool(
        grid(criterion=["entropy"], max_depth=[2, 3, 4, 6], min_samples_leaf=[10, 25, 60])
    ),
    "sgd": Pool(
        grid(
            alpha=[0.001, 0.01, 0.03, 0.1, 0.3], penalty=["l2", "elasticnet"],
            learning_rate=["adaptive"], eta0=[0.01],
        )
    ),
    "svm": Pool(
        [*grid(C=[0.3, 1.0, 4.0]), *grid(C=[0.01, 0.1], kernel=["linear"]),
         *grid(C=[1.0, 10.0], gamma=[0.003])],
        folds=3, most_cells=25_000,
    ),
    "catboost": Pool(
        each(
            {"leaf_estimation_iterations": 1, "border_count": 32, "rsm": 0.5},
            "depth learning_rate l2_leaf_reg",
            (2, 0.08, 5), (4, 0.05, 5), (6, 0.05, 10),
        ),
        (50, 100, 200), 3, 50_000,
    ),
    "hist_gradient_boosting": Pool(
        each(
            {"max_bins": 63, "early_stopping": False, "min_samples_leaf": 10, "max_features": 0.3},
            "max_leaf_nodes learning_rate l2_regularization",
            (2, 0.15, 10), (4, 0.1, 20), (10, 0.08, 20),
        ),
        (25, 50, 100), 3, 50_000,
    ),
    "gradient_boosting": Pool(
        each(
            {"subsample": 0.7, "min_samples_leaf": 10, "max_features": "sqrt"},
            "max_depth learning_rate",
            (1, 0.1), (2, 0.05), (4, 0.04),
        ),
        (50, 100, 150), 3, 50_000,
    ),
    "adaboost": Pool(grid(learning_rate=[0.2, 0.5, 1.0]), (25, 50, 100), 3, 20_000),
    "mlp": Pool(
        grid(
            hidden_layer_sizes=[[32]], alpha=[0.3, 1.0, 3.0, 10.0], learning_rate_init=[0.01],
            tol=[0.001], max_iter=[1000],
        ),
        folds=3, most_cells=50_000,
    ),
}  # fmt: skip


class Measured(NamedTuple):
    # Sizes by outer folds by rows by classes. Outer fold k predicts its own rows from all the
    # others, and any other row from a fit without that row's fold too, as `bench run` does.
    risks: np.ndarray
    seconds: float
    warnings: int


@lru_cache
def split(table: str, folds: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a table's encoded rows, their labels, and the fold of each."""
    frame = load(table)
    labels = frame.pop("y").to_numpy()
    fold = np.empty(len(labels), int)
    splitter = StratifiedKFold(folds, shuffle=True, random_state=0)
    for k, (_, test) in enumerate(splitter.split(labels, labels)):
        fold[test] = k
    return pd.get_dummies(frame).to_numpy(float), labels, fold


@lru_cache(10)
def prepared(table: str, folds: int, without: tuple[int, int]) -> np.ndarray:
    values, _, fold = split(table, folds)
    steps = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    return steps.fit(values[~np.isin(fold, without)]).transform(values)


def fit(model: str, params: Params, rows: np.ndarray, labels: np.ndarray) -> list[Any]:
    """Return the fitted model at each of its pool's sizes."""
    entry, sizes = MODELS[model], POOLS[model].sizes
    if entry.sizes and sizes[-1]:
        params = params | {entry.sizes.names[0]: sizes[-1]}
    if model == "knn":
        params = params | {"n_neighbors": min(params["n_neighbors"], len(rows) // 2)}
    estimator = Setting("model", model, params).build(0)
    if entry.fit:
        estimator = entry.fit(estimator, Batch(rows, labels, None))
    elif model == "svm":
        estimator = CalibratedMargin(estimator).fit(rows, labels)
    else:
        estimator.fit(rows, labels, **(entry.sizes.fit_options(estimator) if sizes[-1] else {}))
    return [entry.sizes.smaller(estimator, size) if size else estimator for size in sizes]


def measure(cache: Path, table: str, model: str, params: Params) -> Measured:
    pool = POOLS[model]
    key = repr((sorted(params.items()), pool.sizes, pool.folds))
    path = cache / f"{table}-{model}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.npz"
    if not path.exists():
        _, labels, fold = split(table, pool.folds)
        risks = np.empty((len(pool.sizes), pool.folds, len(labels), labels.max() + 1), np.float32)
        seconds = 0.0
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for i, j in combinations_with_replacement(range(pool.folds), 2):
                rows, held = prepared(table, pool.folds, (i, j)), np.isin(fold, (i, j))
                started = time.process_time()
                for size, fitted in enumerate(fit(model, params, rows[~held], labels[~held])):
                    risk = fitted.predict_proba(rows[held])
                    risks[size, i, fold == j] = risk[fold[held] == j]
                    risks[size, j, fold == i] = risk[fold[held] == i]
                seconds += time.process_time() - started
        np.savez(cache / "partial.npz", risks=risks, seconds=seconds, warnings=len(caught))
        (cache / "partial.npz").replace(path)
    with np.load(path) as stored:
        return Measured(stored["risks"], float(stored["seconds"]), int(stored["warnings"]))


def tables_for(model: str, tables: list[str]) -> list[str]:
    pool = POOLS[model]
    return [name for name in tables if split(name, pool.folds)[0].size <= pool.most_cells]
