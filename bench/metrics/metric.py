"""The record that describes a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics.sample import Sample

# The kinds of outcome that a metric can suit.
BINARY, MULTICLASS = "binary", "multiclass"
TIME_TO_EVENT, CONTINUOUS = "time_to_event", "continuous"
LATER = "@"  # In a name, it stands before any horizon but the first, as in "roc_auc@365".


@dataclass(frozen=True)
class Metric:
    """A metric: how it is computed, its range and direction, and the outcomes that it suits."""

    name: str  # As suites and views spell it.
    title: str  # As it stands in a sentence.
    formula: Callable[[Sample], Floats]  # Candidates by weightings; NaN where it is undefined.
    # What it depends on: the predicted classes at the threshold, the order of the outputs, or
    # their values.
    reads: Literal["calls", "ranks", "values"]
    # Or an ideal value, which ranks nothing.
    best: Literal["highest", "lowest"] | float = "highest"
    lowest: float | None = 0.0  # None when there is no limit.
    highest: float | None = 1.0
    outcomes: tuple[str, ...] = (BINARY, MULTICLASS)
    # Where it is shown: in the report's tables, in the view `scores` only, or only by the views
    # that ask for it. Suites cannot name the last kind.
    shown: Literal["report", "scores", "nowhere"] = "report"
    short: str = ""  # A heading for narrow tables, if the title is long.
    # For a proportion, which rows are its trials. Those predicted rightly are its successes.
    trials: Callable[[Sample], Mask] | None = None
    # Whether its estimate is from all folds' rows together, and not the mean over folds.
    pooled: bool = False
    # Whether it fits a curve, which is too slow and noisy for single folds.
    fits_curve: bool = False
    # For a metric that small folds bias upwards: the factor by which to multiply each candidate's
    # distance from 1.
    shrink: Callable[[Sample], Floats] | None = None
    # Its influence function, which replaces the bootstrap: its derivative by each row's weight, as
    # candidates by rows. `influence_method` names the variance estimator that results.
    influence: Callable[[Sample], Floats] | None = None
    influence_method: str = "sandwich"
    # The weight of a fold or site in a mean over them, if that is not its number of rows.
    information: Callable[[Sample], float] | None = None
    # For a slope: each candidate's model-based standard error, and the effective number of rows
    # that determine it.
    model_error: Callable[[Sample], tuple[Floats, Floats]] | None = None
    # For a mean of unbounded errors: the effective number of rows behind its variance. With skewed
    # errors a few rows dominate, and they limit the degrees of freedom.
    rows_carrying: Callable[[Sample], Floats] | None = None
    # For observed over expected events: the mean predicted risk.
    expected_events: Callable[[Sample], Floats] | None = None
    # `floor` and `events` affect only intervals, and the defaults are safe. Near a limit, the
    # interval is at least as wide as that of a proportion of `floor` trials for each patient of the
    # rarest class, so a lower floor widens it. None for a metric that is nothing like a share.
    floor: float | None = 1.0
    # A count, such as the rarest class's true positives. Under five, the floor applies too.
    events: Callable[[Sample], Floats] | None = None
    # A value outside this range shows poor calibration.
    tolerated: tuple[float, float] | None = None
    # Leave it empty, unless tuning must break ties exactly as this sklearn.metrics function does.
    sklearn: str = ""
    # For a metric of the risk by some time: the output with that time, or -1 for the latest.
    output: int | None = None
    horizon: float | None = None  # That time, once the outcome is known.
    code: str = ""  # For a suite's own metric, a hash of its function.

    @property
    def key(self) -> str:
        """Return the text that identifies this metric in cache keys."""
        return f"{self.name}{self.code}"

    @property
    def sign(self) -> int:
        """Return the factor that makes higher values better."""
        return -1 if self.best == "lowest" else 1

    @property
    def ignores_threshold(self) -> bool:
        return self.reads != "calls"

    @property
    def limits(self) -> tuple[float, float]:
        lowest, highest = self.lowest, self.highest
        return -np.inf if lowest is None else lowest, np.inf if highest is None else highest

    @property
    def is_ratio(self) -> bool:
        """Return whether its confidence interval is symmetric on the log scale."""
        return self.floor is None and self.limits == (0, np.inf)

    def weight_of(self, sample: Sample) -> float:
        """Return the weight of one site's or fold's rows, when the metric is averaged over them."""
        information = self.information(sample) if self.information else len(sample.actual)
        scale = 1.0 if sample.row_weights is None else sample.row_weights.mean()
        return float(np.nan_to_num(information * scale))

    def share(self, value: Floats) -> tuple[Floats, Floats | float]:
        """Map values of the metric onto 0 to 1, and return them with the map's derivative."""
        lowest, highest = self.limits
        if highest == np.inf:
            return 1 - np.exp(-value), np.exp(-value)
        return (value - lowest) / (highest - lowest), 1 / (highest - lowest)

    def from_share(self, share: Floats) -> Floats:
        """Map shares from 0 to 1 back onto the metric's own scale."""
        lowest, highest = self.limits
        if highest == np.inf:
            return np.asarray(-np.log(np.maximum(1 - share, 1e-300)))
        return lowest + share * (highest - lowest)

    def score(self, sample: Sample) -> Floats:
        """Compute the metric for each model (rows) under each set of row weights (columns)."""
        with np.errstate(invalid="ignore", divide="ignore"):
            values = self.formula(sample)
        return np.where(np.isinf(values), np.nan, values)
