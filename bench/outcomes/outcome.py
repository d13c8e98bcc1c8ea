"""What every kind of outcome provides. A prediction of any kind is rows by outputs."""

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


def predicting(model: Any, prefix: str = "") -> Any:
    """Return a classifier's `predict_proba`, or a regressor's `predict`."""
    return getattr(model, f"{prefix}predict_proba", None) or getattr(model, f"{prefix}predict")


class Readout(Protocol):
    """How one estimator is given the outcome, and how its predictions are read."""

    @property
    def free(self) -> slice:
        """Return `Outcome.free`, which a saved model has no outcome to ask for."""

    def encode(self, y: NDArray[Any]) -> NDArray[Any]:
        """Return the outcomes as the estimator's `fit` takes them."""

    def outputs(self, model: Any, rows: Floats, options: Mapping[str, Any]) -> Floats:
        """Return the model's predictions as rows by outputs, or raise `UnusableFit`."""

    def ranks(self, model: Any, rows: Floats, outputs: Floats) -> Floats | None:
        """Return scores that order the rows more finely than `outputs`, if the model has any."""


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """The observed outcomes of some rows."""

    y: NDArray[Any]  # One entry for each row.
    outputs: tuple[str, ...]  # The names of a prediction's columns.
    weights: Floats | None = None  # Sampling weights.
    times: tuple[float, ...] = ()  # Of the outputs, where they are risks by some times.

    task: ClassVar[str]  # Which of the catalogue's models a name stands for.
    regression: ClassVar[str]  # The model on top of a stack, unless the suite names another.
    unvaried: ClassVar[str]  # What rows that cannot train a model hold.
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
        """Return a digest of all that a fit depends on, which the outputs' names are not."""
        return digest(self.kind, len(self.outputs), self.y, self.weights)

    @property
    def varies(self) -> bool:
        return bool((self.y != self.y[0]).any())

    @property
    def test_fault(self) -> str:
        """Return why these rows can neither train nor test a model, or else ""."""
        return ""

    @property
    def shares(self) -> Floats:
        """Return the sampling weights with a mean of 1, so that their unit changes nothing."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    @property
    def known(self) -> Floats:
        """Return the weight of each value of `perfect`. One that is not known has none."""
        return np.broadcast_to(self.shares[:, None], (len(self), len(self.outputs)))

    @property
    def typical(self) -> Floats:
        """Return the prediction that ignores every feature."""
        return np.asarray(np.average(self.perfect, axis=0, weights=self.known))

    @property
    def reported_outputs(self) -> tuple[str, ...]:
        """Return the names of the outputs that a reader is shown."""
        return self.outputs[self.free]

    @property
    def has_competing_events(self) -> bool:
        return False

    @property
    def floor(self) -> float | None:
        """Return the value at which a model of these rows has its predictions clipped, if any."""
        return None

    @property
    def response(self) -> NDArray[Any]:
        """Return one class or one number for each row, for the steps before the model."""
        return self.y.copy()

    @property
    def for_imputation(self) -> Floats:
        """Return the columns that stand for the outcome when training rows are imputed."""
        return self.perfect[:, self.free]

    @property
    def groupings(self) -> list["Outcome"]:
        """Return the outcome as classes, in each way that the data checks try. The first leads."""
        return [self]

    @property
    def explained(self) -> int:
        """Return the position, among the stored classes, of the first that is explained."""
        return int(self.free.start)

    @property
    def metrics(self) -> dict[str, Metric]:
        if self.weights is None:
            return self._metrics()
        # These rest on counting patients.
        plain: Any = {"shrink": None, "sklearn": "", "influence_method": "sandwich"}
        return {name: replace(metric, **plain) for name, metric in self._metrics().items()}

    def _metrics(self) -> dict[str, Metric]:
        return metrics_of(self.kind)

    def readout(self, checked: bool = True) -> Readout:
        """Return the readout for an estimator that trains on these rows."""
        if checked and not self.varies:
            raise UnusableFit(f"the training rows that reached the model hold only {self.unvaried}")
        return self._readout()

    def dataset_columns(self) -> dict[str, Any]:
        """Return what the warehouse stores of the outcome of a whole data set."""
        return {"outcome": self.kind, "weighted": self.weights is not None}

    def sample(self, outputs: Floats, calls: Ints | None = None, **options: Any) -> Sample:
        """Return several candidates' predictions for these rows, ready for a metric to score."""
        return Sample(self.y, outputs, calls, row_weights=self.weights, times=self.times, **options)

    def can_score(self, metric: str) -> bool:
        """Return whether these rows can have a value of the metric, as one class has no AUC."""
        perfect = () if self.varies else self.metrics[metric].score(self.sample(self.perfect[None]))
        return not np.isnan(perfect).any()

    @property
    @abstractmethod
    def kind(self) -> str:
        """Return the name by which a metric says that it suits this outcome."""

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
        """Return the outputs that are stacked, calibrated and explained. They imply any others."""

    @property
    @abstractmethod
    def perfect(self) -> Floats:
        """Return the predictions of a model that knows each row's outcome."""

    @abstractmethod
    def refuses(self, axis: str) -> str:
        """Return what an axis of the matrix needs if it does not apply here, or else "".

        Besides axes, it is asked about "calls" of a class, one "risk", and an "equation".
        """

    @abstractmethod
    def _readout(self) -> Readout: ...

    @abstractmethod
    def sample_size(self, parameters: int, auc: float | None) -> SampleSize:
        """Return the patients like these that a model needs, given any expected AUC."""

    @abstractmethod
    def summary(self) -> str:
        """Return a phrase that describes these rows' outcomes."""

    @abstractmethod
    def row_columns(
        self, outputs: Floats | None = None, calls: Ints | None = None
    ) -> dict[str, Any]:
        """Return what the warehouse stores of these rows, and of any predictions for them."""
