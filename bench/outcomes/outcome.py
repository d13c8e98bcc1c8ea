"""What every kind of outcome provides. A prediction of any kind is rows by outputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Floats, Ints, Mask, digest
from bench.metrics import Metric, Sample, metrics_of
from bench.sample_size import SampleSize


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

    baseline: ClassVar[str]  # The catalogue's model that ignores every feature.

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        return replace(self, y=self.y[rows])

    @property
    def key(self) -> str:
        """Return a digest of all that a fit depends on, which the outputs' names are not."""
        return digest(self.kind, len(self.outputs), self.y)

    @property
    def varies(self) -> bool:
        return bool((self.y != self.y[0]).any())

    @property
    def metrics(self) -> dict[str, Metric]:
        return metrics_of(self.kind)

    def sample(self, outputs: Floats, calls: Ints | None = None, **options: Any) -> Sample:
        """Return several candidates' predictions for these rows, ready for a metric to score."""
        return Sample(self.y, outputs, calls, **options)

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
        """Return what an axis of the matrix needs if it does not apply here, or else ""."""

    @abstractmethod
    def readout(self) -> Readout:
        """Return the readout for an estimator that trains on these rows."""

    @abstractmethod
    def sample_size(self, parameters: int, auc: float | None) -> SampleSize:
        """Return the patients like these that a model needs, given any expected AUC."""

    @abstractmethod
    def summary(self) -> str:
        """Return a phrase that describes these rows' outcomes."""

    @abstractmethod
    def dataset_columns(self) -> dict[str, Any]:
        """Return what the warehouse stores of the outcome of a whole data set."""

    @abstractmethod
    def row_columns(
        self, outputs: Floats | None = None, calls: Ints | None = None
    ) -> dict[str, Any]:
        """Return what the warehouse stores of these rows, and of any predictions for them."""
