"""The arrays of a table that a worker needs for a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, Mask, digest
from bench.data.table import Feature, Table
from bench.fingerprint import fingerprint
from bench.outcomes import Outcome
from bench.steps.model_matrix import positions_of
from bench.steps.predictors import Predictors


@dataclass(frozen=True, eq=False)
class Inputs:
    """A data set's feature values, outcome and seed, with the hashes that make cache keys."""

    key: str
    values: Floats
    outcome: Outcome
    is_category: Mask
    can_be_missing: Mask  # Whether each feature can be missing in a row to be predicted.
    seed: int
    groups: Ints | None  # Each row's declared group.
    features: tuple[Feature, ...]
    scores: frozenset[str]  # The features that only a model that names them reads.
    _common: str  # A digest of all that a fit depends on besides the features.
    _fit_keys: dict[str, str] = field(default_factory=dict)

    @cached_property
    def variant(self) -> str:
        """Return the key, extended by how many features the imputer must be ready to impute."""
        return f"{self.key}-{self.can_be_missing.sum()}"

    @classmethod
    def of_table(cls, table: Table, seed: int) -> "Inputs":
        is_category = np.array([feature.kind == "category" for feature in table.features], bool)
        rest = table.declared_groups, table.features, table.scores
        return cls.of(table.values, table.outcome, seed, is_category, *rest)

    @classmethod
    def of(
        cls,
        values: Floats,
        outcome: Outcome,
        seed: int,
        is_category: Mask | None = None,
        groups: Ints | None = None,
        features: tuple[Feature, ...] = (),
        scores: frozenset[str] = frozenset(),
    ) -> "Inputs":
        if is_category is None:
            is_category = np.zeros(values.shape[1], dtype=bool)
        features = features or tuple(Feature(f"x{k}", "number") for k in range(len(is_category)))
        code = fingerprint("bench.engine.fitting", "scipy")
        common = digest(outcome.key, groups, seed, code)
        cells = digest(values, is_category, common)
        key = digest(cells, features, sorted(scores))
        can_be_missing = np.asarray(np.isnan(values).any(axis=0))
        rest = groups, features, scores, common, {} if scores else {"": cells}
        return cls(key, values, outcome, is_category, can_be_missing, seed, *rest)

    def columns(self, predictors: Predictors) -> Ints:
        """Return the positions of the features that a model reads, in its order."""
        if predictors.names:
            named = positions_of(predictors.names, self.features).values()
            return np.array([*dict.fromkeys(named)], dtype=np.int64)
        return self._ordinary

    @cached_property
    def _ordinary(self) -> Ints:
        return np.flatnonzero([feature.name not in self.scores for feature in self.features])

    def fit_key(self, predictors: Predictors) -> str:
        """Hash only the columns that a model reads, so a change to others keeps its cache."""
        if predictors.key not in self._fit_keys:
            columns = self.columns(predictors)
            key = digest(self.values.take(columns, 1), self.is_category[columns], self._common)
            if predictors.key or (columns >= len(columns)).any():  # Results refer to positions.
                key = digest(key, columns, [self.features[k] for k in columns])
            self._fit_keys[predictors.key] = key
        return self._fit_keys[predictors.key]

    def only(self, columns: Sequence[int] | Ints) -> "Inputs":
        """Return the inputs that a table with only these columns would have."""
        features = tuple(self.features[k] for k in columns)
        scores = self.scores & {feature.name for feature in features}
        rest = self.is_category[columns], self.groups, features, scores
        return self.of(self.values.take(columns, 1), self.outcome, self.seed, *rest)
