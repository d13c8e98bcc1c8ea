"""scikit-learn's gradient boosting for two classes, with all leaves of a tree updated at once.

On a few hundred rows the library spends half its time in a Python loop over the leaves.
"""

from collections.abc import Iterator
from itertools import islice
from math import exp
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor

from bench.arrays import Floats, Ints, Mask

_TREES_COMPARED = 2
_TREE_PARAMETERS = (
    "max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf",
    "min_impurity_decrease", "max_features", "max_leaf_nodes", "ccp_alpha",
)  # fmt: skip


def fit_boosting(model: Any, rows: Floats, labels: Ints, weights: Floats | None) -> Any:
    """Fit what `model.fit` would, to the last bit. It grows the first trees too, as a check."""
    unusual = model.loss != "log_loss" or model.init or model.n_iter_no_change or labels.max() > 1
    if not unusual and model.n_estimators > _TREES_COMPARED:
        start = clone(model).set_params(n_estimators=_TREES_COMPARED).fit(rows, labels, weights)
        # A tree reads one column at a time.
        grown = _trees(start, np.asfortranarray(rows, np.float32), labels, weights)
        trees = list(islice(grown, _TREES_COMPARED))
        pairs = zip(trees, start.estimators_[:, 0], strict=True)
        if all(np.array_equal(ours.tree_.value, its.tree_.value) for ours, its in pairs):
            trees += islice(grown, model.n_estimators - _TREES_COMPARED)
            start.estimators_ = np.array(trees, dtype=object)[:, None]
            start.n_estimators = start.n_estimators_ = len(trees)
            return start
    return model.fit(rows, labels, weights)


def _trees(model: Any, rows: Any, labels: Ints, weights: Floats | None) -> Iterator[Any]:
    params = {name: getattr(model, name) for name in _TREE_PARAMETERS}
    random, count = np.random.RandomState(model.random_state), len(rows)
    margins = np.full(count, logit(model.init_.class_prior_[1]))
    each_weight = np.ones(count) if weights is None else weights
    in_bag: Mask | slice = slice(None)
    while True:
        if model.subsample < 1:
            in_bag = _draw(random, count, max(1, int(model.subsample * count)))
            weights = each_weight * in_bag
        residuals = _residuals(labels, margins)
        tree = DecisionTreeRegressor(**params, random_state=random)
        tree.fit(rows, residuals, sample_weight=weights, check_input=False)
        leaves, risks = tree.tree_.apply(rows), labels - residuals
        terms = np.array([residuals, risks * (1 - risks), np.ones(count)]) * each_weight
        ids, (gradient, hessian, total) = _sums_by_leaf(leaves[in_bag], terms[:, in_bag])
        gradient, hessian = gradient / total, hessian / total
        values = tree.tree_.value[:, 0, 0]
        values[ids] = gradient / np.where(np.abs(hessian) < 1e-150, np.inf, hessian)
        margins += model.learning_rate * values[leaves]
        yield tree


def _residuals(labels: Ints, margins: Floats) -> Floats:
    # NumPy's own exp can differ from the C library's in the last bit, which can decide a split.
    usual = margins > -37
    powers = np.fromiter(map(exp, np.where(usual, -margins, margins).data), float, len(labels))
    gradients = np.where(usual, (1 - labels - labels * powers) / (1 + powers), powers - labels)
    return np.asarray(-gradients)


def _sums_by_leaf(leaves: Ints, terms: Floats) -> tuple[Ints, Floats]:
    """Return the leaves and their sums. After a leading 0, `reduceat` rounds as `sum` does."""
    ids = np.flatnonzero(sizes := np.bincount(leaves))
    order = np.append(ids, leaves).astype(np.min_scalar_type(ids[-1])).argsort(stable=True)
    padded = np.hstack([np.zeros((len(terms), len(ids))), terms]).take(order, axis=1)
    return ids, np.add.reduceat(padded, np.cumsum(sizes[ids] + 1) - sizes[ids] - 1, axis=1)


def _draw(random: np.random.RandomState, count: int, wanted: int) -> Mask:
    """Draw rows without replacement, as the library does."""
    drawn = []
    for bar in (random.uniform(size=count) * np.arange(count, 0, -1)).tolist():
        drawn.append(bar < wanted)
        wanted -= drawn[-1]
    return np.array(drawn)
