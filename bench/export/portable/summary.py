"""Summarise a column's training values without any that could identify a patient."""

from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Floats, Ints
from bench.data.columns.sheet import number_facts
from bench.data.spelling import number_text
from bench.data.table import Description
from bench.privacy import MIN_PATIENTS

_STEPS_IN_A_RANGE = 10
_STEPS_BETWEEN_QUARTILES = 20


@dataclass(frozen=True, eq=False)
class Summary:
    """A column's training values, and those of them that may be shared."""

    values: Floats  # The known ones. For a category, positions in `levels`.
    levels: tuple[str, ...]
    common: dict[str, int]  # The values that enough patients have, each with its number of rows.
    is_personal: bool = False  # Whether it holds people's names or numbers. None is then common.

    @classmethod
    def of(
        cls, values: Floats, levels: tuple[str, ...], patients: Ints, is_personal: bool
    ) -> "Summary":
        known = ~np.isnan(values)
        seen, index, rows = np.unique(values[known], return_inverse=True, return_counts=True)
        counts = np.bincount(np.unique(patients[known] * len(seen) + index) % max(len(seen), 1))
        is_common = (counts >= MIN_PATIENTS) & (not is_personal)
        own = pl.Series(seen[is_common])
        names = [levels[int(code)] for code in own] if levels else number_text(own)
        common = dict(zip(names, rows[is_common].tolist(), strict=True))
        return cls(values[known], levels, common, is_personal)

    @property
    def has_withheld_level(self) -> bool:
        """Return whether some training row has a level that cannot be shared."""
        return bool(self.levels) and sum(self.common.values()) < len(self.values)

    @property
    def fill(self) -> float | str | None:
        """Return the median, or the commonest level that may be shared."""
        if self.levels:
            return max(self.common, key=self.common.__getitem__, default=None)
        median = float(np.median(self.values)) if len(self.values) else 0.0
        return float(f"{median:.2g}") if self.is_personal else median

    def facts(self, about: Description, kind: str) -> dict[str, Any]:
        """Return the `levels`, `range` and `typical` value that a portable model states."""
        if self.levels:
            return {"levels": tuple(self.common), "typical": self.fill}
        if self.is_personal or not len(self.values):
            return {}
        shares = np.linspace(0, 1, 5)
        low, first, median, third, high = np.quantile(self.values, shares, method="lower").tolist()
        if kind == "binary" and (len(self.common) == 2 or are_codes(about)):
            low, high = (0.0, 1.0) if about.kind == "flag" else about.span or (low, high)
            levels = tuple(number_text(pl.Series([low, high])))
            return {"levels": levels, "range": (low, high), "typical": median}
        step = _step(third - first or high - low or abs(high), _STEPS_BETWEEN_QUARTILES)
        span = rounded_outwards(low, high)
        typical = min(max(_multiple(round(median / step), step), span[0]), span[1])
        return {"range": span, "typical": typical if len(self.values) >= MIN_PATIENTS else None}


def are_codes(about: Description) -> bool:
    """Return whether a column holds only true and false, or two codes such as 0 and 1."""
    has_codes = about.span and about.levels and number_facts(*about.span, True)["levels"]
    return bool(has_codes) or about.kind == "flag"


def rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """Widen a range to multiples of a round number that is at least a tenth of its width."""
    step = _step(high - low or abs(high), _STEPS_IN_A_RANGE)
    return _rounded_down(low, step), 0.0 - _rounded_down(-high, step)


def _rounded_down(value: float, step: float) -> float:
    # A positive value keeps its first digit, or a value in a smaller unit would seem in range.
    step = step if value <= 0 else min(step, 10.0 ** floor(log10(value)))
    return _multiple(floor(round(value / step, 9)), step)


def _step(width: float, parts: int) -> float:
    """Return the smallest of 1, 2, 5, 10, 20... that cuts a width into at most so many parts."""
    least = (width or 1) / parts
    power = 10.0 ** ceil(log10(least) - 1)
    return next(each * power for each in (1, 2, 5, 10, 20) if each * power >= least)


def _multiple(count: int, step: float) -> float:
    return float(f"{count * step:.15g}")
