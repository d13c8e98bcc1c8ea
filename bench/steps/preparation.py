"""Training rows on their way to a model: each step gives a new `Prepared`."""

import inspect
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.steps.encoding import Encoder
from bench.steps.inputs import Inputs
from bench.steps.setting import Setting

_NOTHING_TO_DO = ("No samples will be generated", "The specified ratio required")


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
    groups: Ints | None = None  # Each row's declared group; None once rows are resampled.
    real: "Prepared | None" = None  # The rows before the resampler, if that changed them.
    resampler: Setting | None = None

    @property
    def weights(self) -> Floats | None:
        """Return each row's weight, inversely proportional to the size of its class."""
        if not self.weighted:
            return None
        counts = np.bincount(self.labels)
        return np.asarray(len(self.labels) / (np.count_nonzero(counts) * counts[self.labels]))


def encode(inputs: Inputs, rows: Ints, imputer: Setting) -> Prepared:
    values, labels, is_category = inputs.values[rows], inputs.labels[rows], inputs.is_category
    encoder = Encoder.learn(values, is_category, inputs.may_lack, imputer.use)
    sources = encoder.sources
    one_hot = is_category[sources]
    one_hot[len(sources) - len(encoder.indicated) :] = False
    groups = None if inputs.groups is None else inputs.groups[rows]
    if groups is not None and len(np.unique(groups)) == len(groups):
        groups = None
    return Prepared(encoder.transform(values), labels, (encoder,), sources, one_hot, groups=groups)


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
    rows, labels = _fit_resample(sampler, rows, state.labels.copy(), further)
    after = replace(state, rows=as_rows(rows), labels=np.asarray(labels, dtype=np.int64))
    if step.axis == "outliers":
        removed = len(state.labels) - len(labels)
        return replace(after, outliers_removed=removed, groups=_groups_kept(state, after.rows))
    if np.array_equal(after.rows, state.rows, equal_nan=True) and all(labels == state.labels):
        return state
    return replace(after, groups=None, real=state, resampler=step)


def _fit_resample(sampler: Any, rows: Floats, labels: Ints, further: dict[str, Any]) -> Any:
    """Resample, leaving a class as it is where imbalanced-learn finds nothing to do for it."""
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


def _groups_kept(state: Prepared, kept: Floats) -> Ints | None:
    """Return the group of each row that a filter kept. A filter does not say which those are."""
    if state.groups is None:
        return None
    by_row = defaultdict(list)
    for row, group in zip(state.rows[::-1], state.groups[::-1], strict=True):
        by_row[row.tobytes()].append(group)
    found = [groups.pop() for row in kept if (groups := by_row[row.tobytes()])]
    return np.array(found) if len(found) == len(kept) else None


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
