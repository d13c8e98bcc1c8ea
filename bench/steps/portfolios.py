"""The settings that `tune = "auto"` tries. perf/portfolios.py measures them."""

from typing import Any


def portfolio(model: str, rows: int, columns: int, classes: int) -> list[dict[str, Any]]:
    """Return a built-in model's candidates for a table of this size, in order of preference."""
    trees = [{"n_estimators": n} for n in (50, 100, 200)]
    slow = {"learning_rate": 0.05, "subsample": 0.7}
    return {
        "logistic": [{"C": c, "max_iter": 1000} for c in (0.1, 0.01, 1.0)],
        "knn": [{"n_neighbors": k} for k in (15, 31, 61) if k < rows / 4] or [{"n_neighbors": 3}],
        "random_forest": [{"min_samples_leaf": n} for n in (5, 15)],
        "extra_trees": [{"min_samples_leaf": n} for n in (3, 10)],
        "lightgbm": [slow | {"num_leaves": n} | t for n in (2, 6) for t in trees],
        "xgboost": [slow | {"max_depth": n} | t for n in (1, 3) for t in trees],
    }.get(model, [{}])
