"""A model trained on prepared rows."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints
from bench.steps.catalogue import Params
from bench.steps.preparation import Prepared, transform
from bench.steps.setting import Setting, library_entry

_SUM_TOLERANCE = 1e-4


class UnusableFit(Exception):
    """A fit ran, or could not, for a reason that needs no exception's name in front."""


@dataclass(frozen=True, eq=False)
class Trained:
    transforms: tuple[Any, ...]
    model: Any
    seen: Ints  # The classes among the training rows.
    classes: int
    sources: Ints | None
    quiet: Params  # For `predict_proba`.

    def predict_proba(self, values: Floats) -> Floats:
        """A probability for each class, from rows as the table holds them."""
        return self.probabilities(transform(self.transforms, np.array(values)))

    def probabilities(self, rows: Floats) -> Floats:
        """The same, from rows that are already prepared."""
        given = np.asarray(self.model.predict_proba(rows, **self.quiet), dtype=np.float64)
        if given.shape != (len(rows), len(self.seen)):
            expected = (len(rows), len(self.seen))
            raise UnusableFit(f"predict_proba gave the shape {given.shape}, not {expected}")
        if not np.isfinite(given).all():
            raise UnusableFit("the model predicted NaN or infinite probabilities")
        if (np.abs(given.sum(axis=1) - 1) > _SUM_TOLERANCE).any() or given.min() < -1e-9:
            raise UnusableFit("predict_proba gave values that are negative or do not sum to 1")
        probabilities = np.zeros((len(rows), self.classes))
        probabilities[:, self.seen] = given.clip(0, 1)
        return probabilities

    def margins(self, rows: Floats, probabilities: Floats) -> Floats | None:
        """The decision function, where it separates rows whose probabilities are rounded alike.

        scikit-learn tunes on it, so it must decide the same near-ties here.
        """
        if self.classes != 2 or not hasattr(self.model, "decision_function"):
            return None
        distinct = len(np.unique(probabilities[:, 1]))
        if distinct == len(rows):
            return None
        margins = np.asarray(self.model.decision_function(rows.copy()), dtype=np.float64)
        usable = margins.shape == (len(rows),) and np.isfinite(margins).all()
        return margins if usable and len(np.unique(margins)) > distinct else None

    def at_size(self, setting: Setting) -> "Trained":
        if setting.size is None or setting.entry.sizes is None:
            return self
        return replace(self, model=setting.entry.sizes.first(self.model, setting.size))

    def importances(self, features: int) -> tuple[Floats | None, str]:
        """The model's own measure for each feature, and its kind."""
        if self.sources is None:
            return None, ""
        own = getattr(self.model, "feature_importances_", None)
        if own is not None and np.shape(own) == self.sources.shape:
            summed = np.bincount(self.sources, np.nan_to_num(own), features)
            return summed.astype(float), "importance"
        own = getattr(self.model, "coef_", None)
        if own is None or np.shape(own)[-1:] != self.sources.shape:
            return None, ""
        # A feature with several coefficients is given the one of largest size.
        flat, largest = np.ravel(own), np.zeros(features)
        order = np.argsort(np.abs(flat))
        largest[np.resize(self.sources, len(flat))[order]] = flat[order]
        return largest, "coefficient"


def train(state: Prepared, setting: Setting, seed: int, classes: int) -> Trained:
    # Some libraries refuse labels with a gap, as when a rare class is only among the test rows.
    seen, labels, counts = np.unique(state.labels, return_inverse=True, return_counts=True)
    if len(seen) < 2:
        raise UnusableFit("the training rows that reached the model hold only one class")
    model = setting.build(seed)
    if not hasattr(model, "predict_proba"):
        from bench.steps.margins import CalibratedMargin

        model = CalibratedMargin(model, adapt=not setting.is_built_in)
    rows = state.rows if setting.is_built_in else state.rows.copy()
    weights = (len(labels) / (len(seen) * counts))[labels] if state.weighted else None
    if setting.entry.is_forest:
        from bench.steps.forests import fit_forest

        model = fit_forest(model, rows, labels, weights)
    else:
        model.fit(rows, labels, **({} if weights is None else {"sample_weight": weights}))
    return Trained(state.transforms, model, seen, classes, state.sources, _quiet_prediction(model))


def _quiet_prediction(model: Any) -> Params:
    """A user's subclass may predict without its library's options."""
    entry = library_entry(model)
    if not entry or not entry.quiet_prediction:
        return {}
    accepted = inspect.signature(model.predict_proba).parameters
    return {name: value for name, value in entry.quiet_prediction.items() if name in accepted}


def takes_weights(model: Any) -> bool:
    return "sample_weight" in inspect.signature(model.fit).parameters
