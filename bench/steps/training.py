"""Train a model on prepared rows."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.errors import UnusableFit
from bench.outcomes import Readout
from bench.outcomes.outcome import predicting
from bench.steps.entry import Params
from bench.steps.holdout import (
    FOLDS,
    class_mix,
    early_stopping_of,
    folds,
    needs_holdout,
    takes_validation_rows,
    validation_split,
    without,
)
from bench.steps.outcome_scaling import depends_on_unit, standardise_outcome
from bench.steps.predictors import FrameReadout, as_frame
from bench.steps.preparation import Prepared, transform
from bench.steps.regression import check_penalty
from bench.steps.setting import Setting, library_entry
from bench.steps.stopping import Batch
from bench.steps.survival import adapter_of

_SMALL = 10_000  # The rows that planning assumes, as it does not know what a resampler will give.


@dataclass(frozen=True, eq=False)
class Trained:
    """A fitted pipeline: its fitted transforms, its model, and how to read its predictions."""

    transforms: tuple[Any, ...]
    model: Any
    readout: Readout
    quiet: Params  # Options for the model's predictions.

    def predict(self, values: Floats) -> Floats:
        """Prepare rows of the table, and return their predictions as rows by outputs."""
        return self.outputs(transform(self.transforms, np.array(values)))

    def outputs(self, rows: Floats) -> Floats:
        """Return the predictions for rows that are already prepared, as rows by outputs."""
        return self.readout.outputs(self.model, rows, self.quiet)


@dataclass(frozen=True, eq=False)
class Averaged:
    """One fitted pipeline for each imputation. Their predictions are averaged."""

    each: tuple[Trained, ...]

    @property
    def readout(self) -> Readout:
        return self.each[0].readout

    def predict(self, values: Floats) -> Floats:
        return mean([trained.predict(values) for trained in self.each])


def mean(each: list[Floats]) -> Floats:
    """Return the mean of arrays. They are added in a fixed order, so the result is repeatable."""
    return sum(each[1:], each[0]) / len(each)


def train(state: Prepared, setting: Setting, seed: int) -> Trained:
    """Train one model, in a form that can be saved."""
    return train_sizes(state, setting, [], seed)[0]


def train_sizes(state: Prepared, setting: Setting, sizes: list[int], seed: int) -> list[Trained]:
    """Train one model, and return a version of it for each number of trees or neighbours.

    If `sizes` is empty, the list holds just the model itself.
    """

    def plain(rows: Prepared, readout: Readout) -> list[Trained]:
        trained, reading = _train(rows, readout, setting, seed), setting.entry.sizes
        if not (sizes and reading):
            return [trained]
        model = reading.prepare(trained.model, rows.rows, readout.encode(rows.y))
        return [replace(trained, model=reading.smaller(model, size)) for size in sizes]

    readout = state.outcome.readout()
    if depends_on_unit(setting, state):
        return plain(*standardise_outcome(setting, state))
    if not setting.entry.adapter:
        found = plain(state, readout)
        if setting.entry.link == "log":
            check_penalty(found[0].model, "The log-linear model", bool(setting.predictors.formula))
        return found
    adapter = adapter_of(setting, model := setting.build(seed))
    fits = [plain(*problem) for problem in adapter.problems(state, model)]
    models = (adapter.of(parts, state, setting) for parts in list(zip(*fits, strict=True)) or [()])
    return [Trained(state.transforms, each, readout, {}) for each in models]


def _train(state: Prepared, readout: Readout, setting: Setting, seed: int) -> Trained:
    """Train one estimator. One that has only a decision function is also calibrated."""
    if setting.predictors.frame:
        readout = FrameReadout(readout, state.features)
    model = setting.build(seed)
    if state.real and (reason := sees_resampled_rows(model, len(state.y))):
        raise UnusableFit(f"{setting.entry.title} {reason}")
    calibrates = _gives_only_margins(model)
    if needs_holdout(state) and (calibrates or _calibrates_itself(model)):
        model = _calibrate_on_real_rows(state, setting, seed)
    elif calibrates:
        from bench.steps.margins import CalibratedMargin

        model = _fit(CalibratedMargin(model, adapt=not setting.is_built_in), state, setting, seed)
    else:
        model = _fit(model, state, setting, seed)
    return Trained(state.transforms, model, readout, _quiet_prediction(model))


def _fit(model: Any, state: Prepared, setting: Setting, seed: int) -> Any:
    """Fit an estimator to the prepared rows.

    If it stops early or cross-validates internally, its validation rows are chosen here, so that
    they are not synthetic and share no patient with its training rows.
    """
    encode = state.outcome.readout(checked=False).encode
    if (found := early_stopping_of(model, len(state.y))) and takes_validation_rows(model):
        stopping, share = found
        if needs_holdout(state) or not stopping.splits_itself:
            rest, held = validation_split(state, share, seed)
            training = Batch(_as_given(rest.rows, state), encode(rest.y), rest.weights)
            held = held._replace(rows=_as_given(held.rows, state), y=encode(held.y))
            return stopping.fit(model, training, held)
    if state.groups is not None and isinstance(getattr(model, "cv", ""), int | None):
        model.cv = [
            (np.flatnonzero(~held), np.flatnonzero(held)) for held in folds(state, model.cv)
        ]
    rows = state.rows if setting.is_built_in else state.rows.copy()
    if setting.entry.fit:
        return setting.entry.fit(model, Batch(rows, encode(state.y), state.weights))
    weights = state.weights
    options: dict[str, Any] = (
        {"sample_weight": weights} if weights is not None and takes_weights(model) else {}
    )
    if setting.size and (sizes := setting.entry.sizes):
        options |= sizes.fit_options(model)
    if setting.entry.is_prespecified:
        options["terms"] = state.terms
    if setting.entry.is_points:
        options |= {"sources": state.sources, "groups": state.groups}
    model.fit(_as_given(rows, state), encode(state.y), **options)
    return model


def _as_given(rows: Floats, state: Prepared) -> Any:
    return as_frame(rows, state.features) if state.predictors.frame else rows


def _calibrate_on_real_rows(state: Prepared, setting: Setting, seed: int) -> Any:
    """Fit a model, and calibrate its decision function on out-of-fold real rows.

    Each fold is predicted by a fit for which only the other folds were resampled.
    """
    from sklearn.utils.class_weight import compute_sample_weight

    from bench.steps.margins import HeldOutMargin

    def fitted(rows: Prepared) -> Any:
        model = setting.build(seed)
        if _calibrates_itself(model):
            model.probability = False
        return _fit(model, rows, setting, seed)

    model, real, held_out = fitted(state), state.real or state, list(folds(state))
    each = [
        fitted(without(state, held, seed)).decision_function(_as_given(real.rows[held], state))
        for held in held_out
    ]
    order = np.concatenate([np.flatnonzero(held) for held in held_out])
    out, weights = real.take(order), state.weights
    if weighting := getattr(model, "class_weight", None):
        weights = compute_sample_weight(weighting, state.y) * (1 if weights is None else weights)
    return HeldOutMargin(model, np.concatenate(each), out.y, class_mix(out, state, weights))


def _gives_only_margins(model: Any) -> bool:
    return hasattr(model, "decision_function") and not hasattr(model, "predict_proba")


def _calibrates_itself(model: Any) -> bool:
    """Return whether the model is an SVM with `probability=True`, which cross-validates itself."""
    return getattr(model, "probability", None) is True and hasattr(model, "decision_function")


def share_held_out(model: Any) -> float:
    """Return the share of real training rows that a model holds out to stop early or calibrate."""
    _, share = early_stopping_of(model, _SMALL) or (None, 0.0)
    calibrates = _gives_only_margins(model) or _calibrates_itself(model)
    return 1 - (1 - share) * (1 - 1 / FOLDS if calibrates else 1)


def sees_resampled_rows(model: Any, rows: int = _SMALL) -> str:
    """Return why a model would validate itself on synthetic rows, or "" if it would not."""
    params = model.get_params(deep=True) if hasattr(model, "get_params") else {}
    inner = [p for p in params.values() if hasattr(p, "predict") and not isinstance(p, type)]
    if any(hasattr(each, "cv") for each in (model, *inner)) or any(map(_calibrates_itself, inner)):
        return "would cross-validate on resampled rows. Use `tune` or the calibration axis instead"
    stops_unaided = early_stopping_of(model, rows) and not takes_validation_rows(model)
    if stops_unaided or any(early_stopping_of(each, rows) for each in inner):
        return (
            "would stop early on resampled rows. Switch its early stopping off, or use class_weight"
        )
    return ""


def _quiet_prediction(model: Any) -> Params:
    """Return the options that make a library predict on one thread, if the model takes them."""
    entry = library_entry(model)
    if not entry or not entry.quiet_prediction:
        return {}
    accepted = inspect.signature(predicting(model)).parameters
    return {name: value for name, value in entry.quiet_prediction.items() if name in accepted}


def takes_weights(model: Any) -> bool:
    return "sample_weight" in inspect.signature(model.fit).parameters
