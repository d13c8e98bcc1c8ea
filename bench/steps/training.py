"""A model trained on prepared rows."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints
from bench.steps.catalogue import Params
from bench.steps.holdout import FOLDS, class_mix, folds, needs_holdout, validation_split, without
from bench.steps.preparation import Prepared, transform
from bench.steps.setting import Setting, library_entry
from bench.steps.stopping import stopping_of, takes_validation

_SUM_TOLERANCE = 1e-4
_SMALL = 10_000  # The rows that planning assumes, as it does not know what a resampler will give.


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
    seen = np.unique(state.labels)
    if len(seen) < 2:
        raise UnusableFit("the training rows that reached the model hold only one class")
    model = setting.build(seed)
    if state.real and (reason := sees_resampled_rows(model, len(state.labels))):
        raise UnusableFit(f"{setting.entry.title} {reason}")
    calibrates = not hasattr(model, "predict_proba")
    if needs_holdout(state) and (calibrates or _calibrates_itself(model)):
        model = _calibrate_on_real_rows(state, setting, seed)
    elif calibrates:
        from bench.steps.margins import CalibratedMargin

        model = _fit(CalibratedMargin(model, adapt=not setting.is_built_in), state, setting, seed)
    else:
        model = _fit(model, state, setting, seed)
    return Trained(state.transforms, model, seen, classes, state.sources, _quiet_prediction(model))


def _fit(model: Any, state: Prepared, setting: Setting, seed: int) -> Any:
    """Fit a model. Any rows that it validates on are real, and of patients it does not train on."""
    # Some libraries refuse labels with a gap, as when a rare class is only among the test rows.
    seen, labels = np.unique(state.labels, return_inverse=True)
    if (found := stopping_of(model, len(labels))) and takes_validation(model):
        stopping, share = found
        if needs_holdout(state) or not stopping.splits_itself:
            rest, held = validation_split(state, share, seed)
            rest = replace(rest, labels=np.searchsorted(seen, rest.labels))
            return stopping.fit(
                model, rest, held._replace(labels=np.searchsorted(seen, held.labels))
            )
    if state.groups is not None and isinstance(getattr(model, "cv", ""), int | None):
        model.cv = [
            (np.flatnonzero(~held), np.flatnonzero(held)) for held in folds(state, model.cv)
        ]
    rows = state.rows if setting.is_built_in else state.rows.copy()
    if setting.entry.is_forest:
        from bench.steps.forests import fit_forest

        return fit_forest(model, rows, labels, state.weights)
    options: dict[str, Any] = (
        {"sample_weight": state.weights} if state.weighted and takes_weights(model) else {}
    )
    if setting.size and (sizes := setting.entry.sizes):
        options |= sizes.fit_options(model)
    model.fit(rows, labels, **options)
    return model


def _calibrate_on_real_rows(state: Prepared, setting: Setting, seed: int) -> Any:
    """Calibrate the margins of real rows, each from a fit that resampled only the other folds."""
    from sklearn.utils.class_weight import compute_sample_weight

    from bench.steps.margins import HeldOutMargin

    def fitted(rows: Prepared) -> Any:
        model = setting.build(seed)
        if _calibrates_itself(model):
            model.probability = False
        return _fit(model, rows, setting, seed)

    model, real, held_out = fitted(state), state.real or state, list(folds(state))
    each = [
        fitted(without(state, held, seed)).decision_function(real.rows[held]) for held in held_out
    ]
    order = np.concatenate([np.flatnonzero(held) for held in held_out])
    labels, weights = real.labels[order], state.weights
    if weighting := getattr(model, "class_weight", None):
        weights = compute_sample_weight(weighting, state.labels) * (
            1 if weights is None else weights
        )
    return HeldOutMargin(
        model, np.concatenate(each), labels, class_mix(labels, state.labels, weights)
    )


def _calibrates_itself(model: Any) -> bool:
    """Return whether it is libsvm's model with its own cross-validated probabilities."""
    return getattr(model, "probability", None) is True and hasattr(model, "decision_function")


def share_held_out(model: Any) -> float:
    """Return the share of a small training set that is held out before resampling."""
    _, share = stopping_of(model, _SMALL) or (None, 0.0)
    calibrates = not hasattr(model, "predict_proba") or _calibrates_itself(model)
    return 1 - (1 - share) * (1 - calibrates / FOLDS)


def sees_resampled_rows(model: Any, rows: int = _SMALL) -> str:
    """Return why a model's own validation cannot be given real rows, or "" if it can."""
    params = model.get_params(deep=True) if hasattr(model, "get_params") else {}
    inner = [
        each for each in params.values() if hasattr(each, "predict") and not isinstance(each, type)
    ]
    if any(hasattr(each, "cv") for each in (model, *inner)) or any(map(_calibrates_itself, inner)):
        return "would cross-validate on resampled rows. Use `tune` or the calibration axis instead"
    if any(stopping_of(each, rows) for each in inner) or (
        stopping_of(model, rows) and not takes_validation(model)
    ):
        return (
            "would stop early on resampled rows. Switch its early stopping off, or use class_weight"
        )
    return ""


def _quiet_prediction(model: Any) -> Params:
    """A user's subclass may predict without its library's options."""
    entry = library_entry(model)
    if not entry or not entry.quiet_prediction:
        return {}
    accepted = inspect.signature(model.predict_proba).parameters
    return {name: value for name, value in entry.quiet_prediction.items() if name in accepted}


def takes_weights(model: Any) -> bool:
    return "sample_weight" in inspect.signature(model.fit).parameters
