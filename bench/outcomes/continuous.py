"""A continuous outcome. A prediction is one value, the predicted mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints
from bench.errors import UnusableFit
from bench.metrics import CONTINUOUS
from bench.outcomes.classes import Classes
from bench.outcomes.outcome import IDENTITY, Capabilities, Outcome
from bench.sample_size import SampleSize, for_continuous

_NEEDS = {
    **dict.fromkeys(("resampler", "calls"), "classes"),
    "threshold": "two classes",
    **dict.fromkeys(("calibration", "risk"), "an outcome with a risk"),
}


@dataclass(frozen=True, eq=False)
class Continuous(Outcome):
    """A continuous outcome: `y` holds the measurements, and `outputs` holds their name."""

    task, regression, default_metric = "regression", "linear", "rmse"
    link, has_unit = IDENTITY, True
    unvaried = "one value of the outcome"

    @property
    def kind(self) -> str:
        return CONTINUOUS

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(predicts_values=True)

    @property
    def strata(self) -> Ints:
        return np.zeros(len(self), np.int64)

    def stratum_name(self, stratum: int) -> str:
        return "the table"

    @property
    def groupings(self) -> list[Outcome]:
        upper = self.y > (middle := np.median(self.y))
        upper = upper if upper.any() else self.y == middle
        return [Classes(upper.astype(np.int64), ("lower values", "higher values"))]

    @property
    def free(self) -> slice:
        return slice(0, 1)

    @property
    def perfect(self) -> Floats:
        return self.y[:, None]

    @property
    def floor(self) -> float | None:
        return 0.0 if len(self) and self.y.min() >= 0 else None

    @property
    def for_imputation(self) -> Floats:
        """Return the standardised outcome, as the imputation models penalise their slopes."""
        return np.asarray((self.perfect - self.y.mean()) / (self.y.std() or 1))

    def refuses(self, axis: str) -> str:
        return _NEEDS.get(axis, "")

    def _readout(self) -> "Means":
        return Means()

    def sample_size(self, parameters: int, auc: float | None) -> SampleSize:
        # Riley's margin for the mean is relative to it, which fails near 0, so the SD is its
        # minimum.
        spread = float(self.y.std(ddof=1))
        return for_continuous(parameters, max(abs(float(self.y.mean())), spread), spread)

    def summary(self) -> str:
        return f"mean {self.y.mean():.4g}, SD {self.y.std(ddof=1):.4g}"

    def row_columns(
        self, outputs: Floats | None = None, predicted: Ints | None = None
    ) -> dict[str, Any]:
        return {"actual_value": self.y} if outputs is None else {"predicted_value": outputs[:, 0]}


@dataclass(frozen=True, eq=False)
class Means:
    """Reads a regressor's predictions, and checks that there is one finite value for each row."""

    @property
    def free(self) -> slice:
        return slice(0, 1)

    def encode(self, y: Floats) -> Floats:
        return y.copy()

    def outputs(self, model: Any, rows: Floats, options: Mapping[str, Any]) -> Floats:
        given = np.asarray(model.predict(rows, **options) if len(rows) else [], dtype=np.float64)
        if given.size != len(rows):
            raise UnusableFit(f"predict gave the shape {given.shape}, not one value for each row")
        if not np.isfinite(given).all():
            raise UnusableFit("the model predicted NaN or infinite values")
        return given.reshape(len(rows), 1)

    def ranks(self, model: Any, rows: Floats, outputs: Floats) -> None:
        return None
