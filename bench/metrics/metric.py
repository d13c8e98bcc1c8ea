"""The record that describes a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics.sample import Sample

# The kinds of outcome that a metric can suit.
BINARY, MULTICLASS = "binary", "multiclass"


@dataclass(frozen=True)
class Metric:
    name: str  # As suites and views spell it.
    title: str  # As it stands in a sentence.
    formula: Callable[[Sample], Floats]  # Candidates by weightings; NaN where it is undefined.
    # What it depends on: the classes called at the threshold, the order of the outputs, or
    # their values.
    reads: Literal["calls", "ranks", "values"]
    best: Literal["highest", "lowest"] = "highest"
    lowest: float = 0.0
    highest: float | None = 1.0  # None when there is no limit.
    outcomes: tuple[str, ...] = (BINARY, MULTICLASS)
    # Where it is shown: in the report's tables, in the view `scores` only, or only by the views
    # that ask for it. Suites cannot name the last kind.
    shown: Literal["report", "scores", "nowhere"] = "report"
    short: str = ""  # A heading for narrow tables, if the title is long.
    # For a proportion, which rows are its trials. Those called rightly are its successes.
    trials: Callable[[Sample], Mask] | None = None
    # Each row's influence on it, where a formula gives that: candidates by rows.
    influence: Callable[[Sample], Floats] | None = None
    sklearn: str = ""  # Its function in sklearn.metrics, if rounding there settles tuning's ties.

    @property
    def sign(self) -> int:
        """Return the factor that makes higher values better."""
        return -1 if self.best == "lowest" else 1

    @property
    def ignores_threshold(self) -> bool:
        return self.reads != "calls"

    def score(self, sample: Sample) -> Floats:
        """Return the metric as candidates by weightings."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.formula(sample)
