"""Training rows on their way to a model: each step gives a new `Prepared`."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.steps.encoding import Encoder
from bench.steps.inputs import Inputs
from bench.steps.setting import Setting


@dataclass(frozen=True, eq=False)
class Prepared:
    rows: Floats
    labels: Ints
    transforms: tuple[Any, ...]  # What new rows go through, in order.
    sources: Ints | None  # The feature behind each column; None once columns are mixed.
    one_hot: Mask | None  # Whether each column is part of a category.
    weighted: bool = False
    selected: tuple[int, ...] | None = None
    outliers_removed: int = 0
    labels_before: Ints | None = None  # As they reached the resampler.


def encode(inputs: Inputs, rows: Ints, imputer: Setting) -> Prepared:
    values, labels, is_category = inputs.values[rows], inputs.labels[rows], inputs.is_category
    encoder = Encoder.learn(values, is_category, inputs.may_lack, imputer.use)
    sources = encoder.sources
    one_hot = is_category[sources]
    one_hot[len(sources) - len(encoder.indicated) :] = False
    return Prepared(encoder.transform(values), labels, (encoder,), sources, one_hot)


def apply_step(state: Prepared, step: Setting, seed: int) -> Prepared:
    if step.entry.weighs_rows:
        return replace(state, weighted=True)
    estimator = step.build(seed)
    # Later steps share these rows, and a user's class may write to what it is given.
    rows = state.rows if step.is_built_in else state.rows.copy()
    if hasattr(estimator, "fit_resample"):
        return _resample(state, step, estimator, rows)
    if hasattr(estimator, "fit_transform"):
        rows = estimator.fit_transform(rows, state.labels.copy())
    else:
        estimator.fit(rows, state.labels.copy())
        rows = estimator.transform(state.rows.copy())
    after = replace(state, rows=as_rows(rows), transforms=(*state.transforms, estimator))
    if step.axis == "scaler" and after.rows.shape == state.rows.shape:
        return after
    if state.sources is None or state.one_hot is None or not hasattr(estimator, "get_support"):
        return replace(after, sources=None, one_hot=None)
    kept = estimator.get_support()
    sources = state.sources[kept]
    selected = tuple(np.unique(sources).tolist())
    return replace(after, sources=sources, one_hot=state.one_hot[kept], selected=selected)


def _resample(state: Prepared, step: Setting, sampler: Any, rows: Floats) -> Prepared:
    wants_blocks = "blocks" in inspect.signature(sampler.fit_resample).parameters
    further = {"blocks": _blocks(state)} if wants_blocks else {}
    rows, labels = sampler.fit_resample(rows, state.labels.copy(), **further)
    after = replace(state, rows=as_rows(rows), labels=np.asarray(labels, dtype=np.int64))
    if step.axis == "outliers":
        return replace(after, outliers_removed=len(state.labels) - len(labels))
    return replace(after, labels_before=state.labels)


def _blocks(state: Prepared) -> list[Ints]:
    columns = np.arange(state.rows.shape[1])
    if state.sources is None or state.one_hot is None:
        return np.split(columns, len(columns))
    continues = state.one_hot[1:] & state.one_hot[:-1] & (np.diff(state.sources) == 0)
    return np.split(columns, np.flatnonzero(~continues) + 1)


def as_rows(rows: Any) -> Floats:
    return np.ascontiguousarray(rows.toarray() if hasattr(rows, "toarray") else rows, np.float64)


def transform(transforms: tuple[Any, ...], values: Floats) -> Floats:
    for step in transforms:
        values = as_rows(step.transform(values))
    return values
