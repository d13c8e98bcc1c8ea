"""Which features a model reads, and in what form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.data.table import Feature
from bench.outcomes import Readout
from bench.suite.formula import Term


@dataclass(frozen=True)
class Predictors:
    """The features that a model reads, with any formula, and whether it takes a data frame."""

    names: tuple[str, ...] = ()  # If empty, all features but the existing scores.
    formula: tuple[Term, ...] | None = None  # If empty, one term for each feature.
    frame: bool = False
    wording: str = field(default="", compare=False, repr=False)  # How Methods describes them.

    @property
    def is_additive(self) -> bool:
        """Return whether the formula has no splines and no interactions."""
        return all(len(term) == 1 and not term[0].knots for term in self.formula or ())

    @cached_property
    def key(self) -> str:
        """Return a hash for fit keys. It is "" for a model that reads all features as an array."""
        return "" if self == Predictors() else digest(repr(self))


@dataclass(frozen=True, eq=False)
class Subset:
    """A transform that keeps only the columns at these positions."""

    positions: Ints

    def transform(self, rows: Floats) -> Floats:
        return rows.take(self.positions, axis=1)


@dataclass(frozen=True, eq=False)
class FrameReadout:
    """Gets the predictions of a model that takes a pandas frame, by converting the rows to one."""

    readout: Readout
    features: tuple[Feature, ...]

    @property
    def free(self) -> slice:
        return self.readout.free

    def encode(self, y: Any) -> Any:
        return self.readout.encode(y)

    def outputs(self, model: Any, rows: Floats, options: Mapping[str, Any]) -> Floats:
        return self.readout.outputs(model, as_frame(rows, self.features), options)

    def ranks(self, model: Any, rows: Floats, outputs: Floats) -> Floats | None:
        return self.readout.ranks(model, as_frame(rows, self.features), outputs)


def as_frame(rows: Floats, features: Sequence[Feature]) -> Any:
    """Return a pandas frame, with each category's codes turned back into its levels."""
    import pandas as pd

    def column(values: Floats, levels: tuple[str, ...]) -> Any:
        if not levels:
            return values
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), list(levels))

    pairs = zip(features, rows.T, strict=True)
    return pd.DataFrame({feature.name: column(values, feature.levels) for feature, values in pairs})
