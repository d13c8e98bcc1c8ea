"""Holds out real rows, before any resampling, for a model that stops early or calibrates itself."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.errors import UnusableFit
from bench.steps.catalogue import entry_of_estimator
from bench.steps.preparation import Prepared, apply_step
from bench.steps.stopping import Batch, EarlyStopping

FOLDS = 5
_TOO_FEW = (
    "the model holds out validation rows, so it needs at least 2 patients of each class. "
    "Merge rare classes, or choose a model that neither stops early nor calibrates itself"
)


def early_stopping_of(model: Any, rows: int) -> tuple[EarlyStopping, float] | None:
    """Return how a model stops early and the fraction that it holds out, or None if it does not."""
    entry = entry_of_estimator(model)
    if entry and (stopping := entry.early_stopping):
        fraction = stopping.fraction(model.get_params(), rows)
        return (stopping, fraction) if fraction else None
    return None


def takes_validation_rows(model: Any) -> bool:
    """Return whether we can give this model our own validation rows for early stopping.

    We cannot if a subclass overrides the library's `fit`, or if the learning rate is adaptive.
    """
    entry = entry_of_estimator(model)
    has_librarys_fit = entry is not None and model.fit.__module__.partition(".")[0] == entry.package
    return has_librarys_fit and model.get_params().get("learning_rate") != "adaptive"


def needs_holdout(state: Prepared) -> bool:
    """Return whether the rows are resampled or grouped, so that a random split would leak."""
    return state.real is not None or state.groups is not None


def validation_split(state: Prepared, share: float, seed: int) -> tuple[Prepared, Batch]:
    """Split off a stratified share of the patients for validation, and resample the rest."""
    real, random = state.real or state, np.random.default_rng(seed)
    patients, classes = _patients(real)
    each = (random.permutation(np.flatnonzero(classes == k)) for k in np.unique(classes))
    chosen = [some[: min(ceil(share * len(some)), len(some) - 1)] for some in each]
    held = np.isin(patients, np.concatenate(chosen))
    rest, out = without(state, held, seed), real.take(held)
    return rest, Batch(out.rows, out.y, class_mix(out, rest, rest.weights))


def folds(state: Prepared, count: int | None = None) -> Iterator[Mask]:
    """Yield a mask of the real rows in each stratified fold. A patient's rows stay together."""
    from sklearn.model_selection import StratifiedKFold

    patients, classes = _patients(state.real or state)
    count = min(count or FOLDS, np.unique_counts(classes).counts.min())
    for _, held in StratifiedKFold(count).split(classes, classes):
        yield np.isin(patients, held)


def class_mix(held: Prepared, trained: Prepared, weights: Floats | None) -> Floats:
    """Return weights that give the held-out rows the class shares of the training rows.

    Without them, early stopping or calibration on real rows would undo the resampling.
    """
    strata, own = held.outcome.strata, held.row_weights
    each = np.bincount(trained.outcome.strata, weights)[strata] / np.bincount(strata, own)[strata]
    each = each if own is None else each * own
    return np.asarray(each / each.mean())


def without(state: Prepared, held: Mask, seed: int) -> Prepared:
    """Remove the `held` rows from the real training rows, and apply any resampler again."""
    real = state.real or state
    rest = real.take(~held)
    if len(np.unique(rest.outcome.strata)) < len(np.unique(real.outcome.strata)):
        raise UnusableFit(_TOO_FEW)
    return apply_step(rest, state.resampler, seed) if state.resampler else rest


def _patients(real: Prepared) -> tuple[Ints, Ints]:
    """Return each row's patient number, and for each patient the rarest class among their rows."""
    groups = np.arange(len(real.outcome.strata)) if real.groups is None else real.groups
    order = np.argsort(np.bincount(real.outcome.strata)[real.outcome.strata], kind="stable")
    _, first = np.unique(groups[order], return_index=True)
    classes = real.outcome.strata[order][first]
    if np.unique_counts(classes).counts.min() < 2:
        raise UnusableFit(_TOO_FEW)
    return np.unique_inverse(groups).inverse_indices, classes
