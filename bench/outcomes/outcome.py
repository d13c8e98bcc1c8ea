"""The interface of every kind of outcome: classes, a time to event, or a continuous value.

Predictions are always an array of rows by outputs. The outputs are the classes' probabilities, the
risks by several times, or one predicted value.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Floats, Ints, Mask, digest
from bench.errors import UnusableFit
from bench.metrics import Metric, Sample, metrics_of
from bench.metrics.logistic import expit, logit
from bench.sample_size import SampleSize


class Link(NamedTuple):
    """The scale on which a regression is linear."""

    name: str
    of: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]


LOGIT, IDENTITY = Link("logit", logit, expit), Link("identity", np.asarray, np.asarray)


class Capabilities(NamedTuple):
    """Flags that say what is predicted for an outcome, so that views and reports can adapt."""

    predicts_classes: bool = False  # Each row gets a predicted class.
    predicts_risk: bool = False  # Each row gets one risk: of the positive class, or by a horizon.
    predicts_values: bool = False  # Each row gets a number, in the outcome's unit.
    has_horizon: bool = False  # Risks are by a time, and follow-up may be censored.
    has_competing_events: bool = False


def predicting(model: Any, prefix: str = "") -> Any:
    """Return a model's method for predicting: `predict_proba`, or else `predict`."""
    return getattr(model, f"{prefix}predict_proba", None) or getattr(model, f"{prefix}predict")


class Readout(Protocol):
    """Converts an outcome for an estimator's `fit`, and its predictions to rows by outputs."""

    @property
    def free(self) -> slice:
        """Return the prediction's columns that are not redundant, as `Outcome.free` does.

        It is repeated here because a saved model holds a readout, but no outcome.
        """

    def encode(self, y: NDArray[Any]) -> NDArray[Any]:
        """Return the outcomes as the estimator's `fit` takes them."""

    def outputs(self, model: Any, rows: Floats, options: Mapping[str, Any]) -> Floats:
        """Return the model's predictions as rows by outputs, or raise `UnusableFit`."""

    def ranks(self, model: Any, rows: Floats, outputs: Floats) -> Floats | None:
        """Return decision values that break ties in `outputs`, or None if the model has none."""


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """The observed outcomes of some rows."""

    y: NDArray[Any]  # One entry for each row.
    outputs: tuple[str, ...]  # The names of a prediction's columns.
    weights: Floats | None = None  # Sampling weights.
    times: tuple[float, ...] = ()  # Of the outputs, where they are risks by some times.
    declared_metrics: tuple[Metric, ...] = ()  # Those of the suite's own that suit it.

    task: ClassVar[str]  # "classification", "regression" or "survival": picks a model's variant.
    regression: ClassVar[str]  # The model on top of a stack, unless the suite names another.
    unvaried: ClassVar[str]  # For messages: "the rows have only {unvaried}", such as "one class".
    default_metric: ClassVar[str] = "roc_auc"
    link: ClassVar[Link] = LOGIT
    # Whether it is a measurement, whose predictions are in its unit and get prediction intervals.
    has_unit: ClassVar[bool] = False

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, y=self.y[rows], weights=weights)

    @property
    def key(self) -> str:
        """Return a hash of the outcomes and weights. The outputs' names do not affect it."""
        return digest(self.kind, len(self.outputs), self.y, self.weights)

    @property
    def varies(self) -> bool:
        """Return whether the rows have more than one outcome, which a model needs to learn."""
        return bool((self.y != self.y[0]).any())

    @property
    def why_unusable(self) -> str:
        """Return why a model cannot be trained or tested on these rows, or "" if it can."""
        return ""

    @property
    def shares(self) -> Floats:
        """Return the sampling weights scaled to a mean of 1, or ones if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    @property
    def known(self) -> Floats:
        """Return each row's weight for each predicted column, to average errors with.

        It is the sampling weight, times the inverse probability of censoring weight for a time to
        event. So it is 0 where a row was censored before that column's time.
        """
        return np.broadcast_to(self.shares[:, None], (len(self), len(self.outputs)))

    @property
    def typical(self) -> Floats:
        """Return the baseline prediction: the class shares, the mean, or the risk by each time."""
        return np.asarray(np.average(self.perfect, axis=0, weights=self.known))

    @property
    def reported_outputs(self) -> tuple[str, ...]:
        """Return the names of the outputs that reports show, such as the positive class."""
        return self.outputs[self.free]

    @property
    def has_competing_events(self) -> bool:
        return False

    @property
    def floor(self) -> float | None:
        """Return the lowest value that a model trained on these rows may predict, or None."""
        return None

    @property
    def response(self) -> NDArray[Any]:
        """Return one class or one number for each row, as the `y` of selectors and resamplers."""
        return self.y.copy()

    @property
    def for_imputation(self) -> Floats:
        """Return the columns that stand for the outcome when training rows are imputed."""
        return self.perfect[:, self.free]

    @property
    def groupings(self) -> list["Outcome"]:
        """Return ways to split the rows into classes for the data checks, the main one first."""
        return [self]

    @property
    def explained(self) -> int:
        """Return the position of the first class or status whose probability is explained."""
        return int(self.free.start)

    @property
    def metrics(self) -> dict[str, Metric]:
        """Return the metrics that suit this outcome, by name."""
        metrics = self._metrics() | {metric.name: metric for metric in self.declared_metrics}
        if self.weights is None:
            return metrics
        # These corrections and formulas assume that rows have equal weights.
        plain: Any = {"shrink": None, "sklearn": "", "influence_method": "sandwich"}
        return {name: replace(metric, **plain) for name, metric in metrics.items()}

    def _metrics(self) -> dict[str, Metric]:
        return metrics_of(self.kind)

    def readout(self, checked: bool = True) -> Readout:
        """Return the adapter between these outcomes and an estimator's `fit` and `predict`.

        With `checked`, it raises `UnusableFit` if all rows have the same outcome.
        """
        if checked and not self.varies:
            raise UnusableFit(f"the training rows that reached the model hold only {self.unvaried}")
        return self._readout()

    def dataset_columns(self) -> dict[str, Any]:
        """Return what the warehouse stores of the outcome of a whole data set."""
        columns = {"outcome": self.kind, "weighted": self.weights is not None}
        return columns | self.capabilities._asdict()

    def sample(self, outputs: Floats, predicted: Ints | None = None, **options: Any) -> Sample:
        """Pair these outcomes with several candidates' predictions, for a metric to score."""
        return Sample(
            self.y, outputs, predicted, row_weights=self.weights, times=self.times, **options
        )

    def can_score(self, metric: str) -> bool:
        """Return whether the metric is defined on these rows. On one class, the AUC is not."""
        perfect = () if self.varies else self.metrics[metric].score(self.sample(self.perfect[None]))
        return not np.isnan(perfect).any()

    @property
    @abstractmethod
    def kind(self) -> str:
        """Return the name of this kind of outcome, by which metrics say what they apply to."""

    @property
    @abstractmethod
    def capabilities(self) -> Capabilities:
        """Return what can be done with the predictions of this outcome."""

    @property
    @abstractmethod
    def strata(self) -> Ints:
        """Return each row's stratum, from 0. Splits and samples keep the strata's shares."""

    @abstractmethod
    def stratum_name(self, stratum: int) -> str:
        """Return how a message names a stratum."""

    @property
    @abstractmethod
    def free(self) -> slice:
        """Return the prediction's columns that are stacked, calibrated and explained.

        For two classes that is only the positive one's probability, which implies the other.
        """

    @property
    @abstractmethod
    def perfect(self) -> Floats:
        """Return the predictions of a model that knows each row's outcome."""

    @abstractmethod
    def refuses(self, axis: str) -> str:
        """Return "" if an option suits this outcome, or else what it needs, such as "two classes".

        `axis` names the option: an axis of the matrix such as "resampler", "calls" for predicted
        classes, "risk" for a single risk, or "equation" for a regression equation.
        """

    @abstractmethod
    def _readout(self) -> Readout: ...

    @abstractmethod
    def sample_size(self, parameters: int, auc: float | None) -> SampleSize:
        """Return Riley's minimum sample size for a model with this many parameters."""

    @abstractmethod
    def summary(self) -> str:
        """Return a phrase that describes these rows' outcomes."""

    @abstractmethod
    def row_columns(
        self, outputs: Floats | None = None, predicted: Ints | None = None
    ) -> dict[str, Any]:
        """Return the warehouse columns for these rows' outcomes, and for any predictions given."""
