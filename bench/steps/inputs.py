"""The arrays of a table that a worker needs for a fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, Mask, digest
from bench.data.table import Table
from bench.fingerprint import fingerprint
from bench.outcomes import Outcome


@dataclass(frozen=True, eq=False)
class Inputs:
    key: str
    values: Floats
    outcome: Outcome
    is_category: Mask
    may_lack: Mask  # Whether each feature can be missing in a row to be predicted.
    seed: int
    groups: Ints | None = None  # Each row's declared group.
    weights: Floats | None = None  # Each row's weight in a fit.

    @cached_property
    def variant(self) -> str:
        """Return the key with `may_lack`, which changes no fit but does change what is imputed."""
        return f"{self.key}-{self.may_lack.sum()}"

    @classmethod
    def of_table(cls, table: Table, seed: int) -> "Inputs":
        is_category = np.array([feature.kind == "category" for feature in table.features], bool)
        return cls.of(table.values, table.outcome, seed, is_category, table.declared_groups)

    @classmethod
    def of(
        cls,
        values: Floats,
        outcome: Outcome,
        seed: int,
        is_category: Mask | None = None,
        groups: Ints | None = None,
        weights: Floats | None = None,
    ) -> "Inputs":
        if is_category is None:
            is_category = np.zeros(values.shape[1], dtype=bool)
        code = fingerprint("bench.engine.fitting", "scipy")
        key = digest(values, outcome.key, is_category, groups, weights, seed, code)
        may_lack = np.asarray(np.isnan(values).any(axis=0))
        return cls(key, values, outcome, is_category, may_lack, seed, groups, weights)
