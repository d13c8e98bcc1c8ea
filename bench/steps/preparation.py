"""Prepare training rows for a model, by applying a pipeline's steps in turn."""

import inspect
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Floats, Ints, Mask, find_rows
from bench.data.table import Feature
from bench.errors import UnusableFit
from bench.outcomes import Outcome
from bench.steps.encoding import Encoder
from bench.steps.imputers import OneHot
from bench.steps.inputs import Inputs
from bench.steps.model_matrix import ModelMatrix
from bench.steps.predictors import Predictors, Subset
from bench.steps.setting import Setting

_NOTHING_TO_DO = ("No samples will be generated", "The specified ratio required")
_FACTS = {"blocks", "is_category", "can_be_missing", "outcome", "imputation"}
_ALL = Predictors()


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training rows after some of a pipeline's steps, with what is known about their columns."""

    rows: Floats
    outcome: Outcome
    sources: Ints | None  # The feature behind each column; None once columns are mixed.
    is_category: Mask | None  # Whether each column is a category, or one-hot for one.
    can_be_missing: Mask  # Whether each feature can be missing in a row to be predicted.
    groups: Ints | None = None  # Shared by a patient's rows and copies; None once resampled.
    transforms: tuple[Any, ...] = ()  # What new rows go through, in order.
    balanced: bool = False  # Whether class weights apply.
    selected: tuple[int, ...] | None = None
    outliers_removed: int = 0
    real: "Prepared | None" = None  # The rows before the resampler, if that changed them.
    resampler: Setting | None = None
    predictors: Predictors = _ALL
    features: tuple[Feature, ...] = ()  # Those that the model reads.
    terms: NDArray[Any] | None = None  # The formula's term behind each column.
    is_main_effect: Mask | None = None  # False for a product or a missing-value indicator.
    imputation: int = 0  # Under multiple imputation, the number of this imputation.

    @classmethod
    def of(cls, inputs: Inputs, rows: Ints, predictors: Predictors = _ALL) -> "Prepared":
        """Return these rows of the table before any step. A bootstrap sample may repeat rows."""
        groups = np.arange(len(inputs.outcome)) if inputs.groups is None else inputs.groups
        read = inputs.columns(predictors)
        columns = read, inputs.is_category[read], inputs.can_be_missing[read]
        state = cls(inputs.values, inputs.outcome, *columns, groups).take(rows)
        state = replace(state, predictors=predictors, features=inputs.features)
        if predictors.names or inputs.scores:
            subset, features = Subset(read), tuple(inputs.features[k] for k in read)
            values = subset.transform(state.rows)
            state = replace(state, rows=values, features=features, transforms=(subset,))
        return replace(state, groups=None) if np.bincount(groups[rows]).max() == 1 else state

    def take(self, rows: Ints | Mask) -> "Prepared":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, rows=self.rows[rows], outcome=self.outcome[rows], groups=groups)

    @property
    def row_weights(self) -> Floats | None:
        """Return the sampling weights scaled to a mean of 1, or None if there are none."""
        return None if self.outcome.weights is None else self.outcome.shares

    @property
    def y(self) -> Any:
        return self.outcome.y

    @property
    def weights(self) -> Floats | None:
        """Return each row's weight in the fit: its sampling weight times any class weight."""
        if not self.balanced:
            return self.row_weights
        totals = np.bincount(strata := self.outcome.strata, self.row_weights)
        balance = np.asarray(totals.sum() / (np.count_nonzero(totals) * totals[strata]))
        return balance if self.row_weights is None else balance * self.row_weights


def apply_step(state: Prepared, step: Setting, seed: int) -> Prepared:
    """Fit one step to the training rows, and return the transformed or resampled rows."""
    after = replace(state, balanced=True) if step.entry.weighs_rows else state
    if step.has_estimator:
        estimator = step.build(seed)
        if step.axis == "imputer" and not step.is_built_in:
            estimator = OneHot(estimator)
        # Later steps share these rows, and a user's class may write to what it is given.
        rows = state.rows if step.is_built_in else state.rows.copy()
        fit = _resample if hasattr(estimator, "fit_resample") else _transform
        after = fit(state, step, estimator, rows)
    return encode(state, after) if step.axis == "imputer" else after


def _column_arguments(method: Any, state: Prepared) -> dict[str, Any]:
    """Return the further arguments, such as `is_category`, that a step's method asks for."""
    names = _FACTS.intersection([*inspect.signature(method).parameters][2:])  # After rows and y.
    return {name: _blocks(state) if name == "blocks" else getattr(state, name) for name in names}


def _transform(state: Prepared, step: Setting, estimator: Any, rows: Floats) -> Prepared:
    if hasattr(estimator, "fit_transform"):
        arguments = _column_arguments(estimator.fit_transform, state)
        rows = estimator.fit_transform(rows, state.outcome.response, **arguments)
    else:
        estimator.fit(rows, state.outcome.response, **_column_arguments(estimator.fit, state))
        rows = estimator.transform(rows if step.is_built_in else state.rows.copy())
    after = replace(state, rows=as_rows(rows), transforms=(*state.transforms, estimator))
    if step.axis == "imputer" or (step.axis == "scaler" and after.rows.shape == state.rows.shape):
        return after
    if state.sources is None or state.is_category is None or not hasattr(estimator, "get_support"):
        return replace(after, sources=None, is_category=None, terms=None)
    kept = estimator.get_support()
    sources = state.sources[kept]
    selected = tuple(np.unique(sources).tolist())
    after = replace(after, terms=None if state.terms is None else state.terms[kept])
    if state.is_main_effect is not None:
        after = replace(after, is_main_effect=state.is_main_effect[kept])
    return replace(after, sources=sources, is_category=state.is_category[kept], selected=selected)


def encode(raw: Prepared, imputed: Prepared) -> Prepared:
    """Encode the imputed rows, one-hot or by the model's formula.

    Levels and spline knots are learnt from the `raw` rows, so imputed values do not affect them.
    """
    assert raw.is_category is not None and raw.sources is not None
    added = [feature for step in imputed.transforms for feature in getattr(step, "indicated", ())]
    flags = [Feature(f"missing({raw.features[k].name})", "binary") for k in added]
    encoder: Encoder | ModelMatrix
    if (formula := raw.predictors.formula) is None:
        # A frame keeps its categories.
        encoder = Encoder.learn(raw.rows, raw.is_category & (not raw.predictors.frame))
        sources, is_category, terms = encoder.sources, raw.is_category[encoder.sources], None
        is_main_effect = np.ones(len(sources), bool)
    else:
        encoder = ModelMatrix.learn(formula, raw.features, raw.rows, raw.groups)
        columns = list(encoder.columns)
        sources = np.array([column.features[0] for column in columns])
        is_category = np.array([len(c.levels) == len(c.features) == 1 for c in columns], bool)
        is_main_effect = np.array([len({*column.features}) == 1 for column in columns], bool)
        terms = np.array([*(column.label for column in columns), *(flag.name for flag in flags)])
    return replace(
        imputed,
        rows=as_rows(encoder.transform(imputed.rows)),
        transforms=(*imputed.transforms, encoder),
        sources=raw.sources[np.append(sources, added).astype(np.int64)],
        is_category=np.append(is_category, np.zeros(len(added), bool)),
        is_main_effect=np.append(is_main_effect, np.zeros(len(added), bool)),
        features=(*raw.features, *flags),
        terms=terms,
    )


def _resample(state: Prepared, step: Setting, sampler: Any, rows: Floats) -> Prepared:
    """Apply a resampler or an outlier filter to the training rows."""
    arguments = _column_arguments(sampler.fit_resample, state)
    before = state.outcome.response
    rows, y = _fit_resample(sampler, rows, before.copy(), arguments)  # It may write to them.
    rows = as_rows(rows)
    if np.array_equal(rows, state.rows, equal_nan=True) and np.array_equal(y, before):
        return state
    removed = len(before) - len(y)
    if step.axis == "outliers":
        kept = find_rows(np.column_stack([rows, y]), np.column_stack([state.rows, before]))
        if kept.min(initial=0) >= 0:
            return replace(state.take(kept), outliers_removed=removed)
    if state.row_weights is not None or state.outcome.refuses("resampler"):
        raise UnusableFit(
            f"{step.entry.title} makes new rows, which works only for classes without "
            "sampling weights. Remove the step"
        )
    outcome = replace(state.outcome, y=np.asarray(y, state.y.dtype))
    after = replace(state, rows=rows, outcome=outcome, groups=None)
    if step.axis == "outliers":
        return replace(after, outliers_removed=removed)
    return replace(after, real=state, resampler=step)


def _fit_resample(sampler: Any, rows: Floats, labels: Any, further: dict[str, Any]) -> Any:
    """Resample the rows. A class for which imbalanced-learn finds nothing to add stays as it is."""
    try:
        return sampler.fit_resample(rows, labels, **further)
    except ValueError as error:
        if not str(error).startswith(_NOTHING_TO_DO):
            raise
    sizes = dict(zip(*np.unique_counts(labels), strict=True))
    # ADASYN gives up on all classes when the rows to add to one of them round to zero.
    for label, more in dict(getattr(sampler, "sampling_strategy_", {})).items():
        with suppress(ValueError):
            wanted = {label: sizes[label] + more}
            sampler.set_params(sampling_strategy=wanted).fit_resample(rows, labels, **further)
            sizes |= wanted
    return sampler.set_params(sampling_strategy=sizes).fit_resample(rows, labels, **further)


def _blocks(state: Prepared) -> list[Ints]:
    """Group the column positions: one group for each one-hot category, and one for each number."""
    columns = np.arange(state.rows.shape[1])
    if state.sources is None or state.is_category is None:
        return np.split(columns, len(columns))
    continues = state.is_category[1:] & state.is_category[:-1] & (np.diff(state.sources) == 0)
    return np.split(columns, np.flatnonzero(~continues) + 1)


def as_rows(rows: Any) -> Floats:
    return np.ascontiguousarray(rows.toarray() if hasattr(rows, "toarray") else rows, np.float64)


def transform(transforms: tuple[Any, ...], values: Floats) -> Floats:
    for step in transforms:
        values = as_rows(step.transform(values))
    return values
