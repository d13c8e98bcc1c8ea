"""All that a worker is told of a table: numbers, without names."""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints, Mask, digest
from bench.data.table import Table
from bench.fingerprint import fingerprint


@dataclass(frozen=True, eq=False)
class Inputs:
    key: str
    values: Floats
    labels: Ints
    classes: int
    is_category: Mask
    may_lack: Mask  # Whether each feature can be missing in a row to be predicted.
    seed: int
    groups: Ints | None = None  # Each row's declared group.

    @property
    def variant(self) -> str:
        """The key leaves out `may_lack`, which changes no fit but does change what is imputed."""
        return f"{self.key}-{self.may_lack.sum()}"

    @classmethod
    def of_table(cls, table: Table, seed: int) -> "Inputs":
        is_category = np.array([feature.kind == "category" for feature in table.features], bool)
        classes, groups = len(table.classes), table.declared_groups
        return cls.of(table.values, table.labels, classes, seed, is_category, groups)

    @classmethod
    def of(
        cls,
        values: Floats,
        labels: Ints,
        classes: int,
        seed: int,
        is_category: Mask | None = None,
        groups: Ints | None = None,
    ) -> "Inputs":
        if is_category is None:
            is_category = np.zeros(values.shape[1], dtype=bool)
        key = digest(
            values,
            labels,
            classes,
            is_category,
            groups,
            seed,
            fingerprint("bench.engine.fitting", "scipy"),
        )
        may_lack = np.asarray(np.isnan(values).any(axis=0))
        return cls(key, values, labels, classes, is_category, may_lack, seed, groups)
