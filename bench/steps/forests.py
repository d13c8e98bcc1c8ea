"""Grow scikit-learn's forests in a loop of our own, which gives the same trees sooner.

On a few hundred rows, scikit-learn spends most of its time on cloning and dispatching each tree.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from bench.arrays import Floats, Ints
from bench.outcomes.outcome import predicting

_TREES_COMPARED = 2
# For each kind of forest met so far, whether the library still seeds its trees as we do.
_agrees: dict[tuple[type, bool, bool], bool] = {}


@dataclass
class Forest:
    estimators_: list[Any]

    def predict(self, rows: Floats) -> Floats:
        """Return the trees' mean prediction: a value, or the probability of each class."""
        rows32 = np.asarray(rows, dtype=np.float32)
        first, *others = self.estimators_
        total = predicting(first)(rows32).copy()  # This call checks the rows for all.
        for tree in others:
            total += tree.tree_.value[tree.tree_.apply(rows32)].reshape(total.shape)
        return np.asarray(total / len(self.estimators_))

    predict_proba = predict

    @property
    def feature_importances_(self) -> Floats:
        total = np.sum([t.tree_.compute_feature_importances() for t in self.estimators_], axis=0)
        return np.asarray(total / (total.sum() or 1.0))


def fit_forest(model: Any, rows: Floats, labels: Ints, weights: Floats | None) -> Any:
    """Fit a forest that predicts exactly as `model.fit` would, or call that for rare options."""
    unusual = model.class_weight or model.max_samples or model.oob_score
    if unusual or not np.isfinite(rows.astype(np.float32)).all():
        return model.fit(rows, labels, sample_weight=weights)
    kind = type(model), model.bootstrap, weights is None
    if kind not in _agrees:
        few = clone(model).set_params(n_estimators=_TREES_COMPARED)
        ours = _grow(few, rows, labels, weights).predict(rows)
        theirs = predicting(few.fit(rows, labels, sample_weight=weights))(rows)
        _agrees[kind] = np.array_equal(ours, theirs)
    if _agrees[kind]:
        with config_context(assume_finite=True):  # Checked above.
            return _grow(model, rows, labels, weights)
    return model.fit(rows, labels, sample_weight=weights)


def _grow(model: Any, rows: Floats, labels: Ints, weights: Floats | None) -> Forest:
    rows32, count = rows.astype(np.float32), len(rows)
    params = {name: getattr(model, name) for name in model.estimator_params}
    seeds = np.random.RandomState(params.pop("random_state"))
    random = np.random.RandomState()  # Seeding it again is far cheaper than making another.
    trees, shares = [], None if weights is None else weights / weights.sum()
    for _ in range(model.n_estimators):
        seed = seeds.randint(np.iinfo(np.int32).max)
        counts = weights
        if model.bootstrap:
            random.seed(seed)
            uniform = shares is None  # Then `choice` is `randint`, after slow checks.
            drawn = (
                random.randint(0, count, count)
                if uniform
                else random.choice(count, count, p=shares)
            )
            counts = np.bincount(drawn, minlength=count).astype(float)
        random.seed(seed)
        tree = type(model.estimator)(**params, random_state=random)
        trees.append(tree.fit(rows32, labels, sample_weight=counts, check_input=False))
    return Forest(trees)
