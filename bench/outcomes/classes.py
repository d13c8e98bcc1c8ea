"""An outcome of two or more classes. A prediction holds each class's probability."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints
from bench.errors import UnusableFit
from bench.metrics import BINARY, MULTICLASS
from bench.outcomes.outcome import Capabilities, Outcome
from bench.sample_size import SampleSize, for_classes

_SUM_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """An outcome of two or more classes.

    `outputs` has the classes' names, and `y` each row's position in it. Of two classes, the
    positive one is second.
    """

    task, regression, unvaried = "classification", "logistic", "one class"

    @property
    def kind(self) -> str:
        return BINARY if len(self.outputs) == 2 else MULTICLASS

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(predicts_classes=True, predicts_risk=self.kind == BINARY)

    @property
    def strata(self) -> Ints:
        return self.y

    def stratum_name(self, stratum: int) -> str:
        return f'class "{self.outputs[stratum]}"'

    @property
    def free(self) -> slice:
        return _free(len(self.outputs))

    @property
    def perfect(self) -> Floats:
        return np.asarray(np.eye(len(self.outputs))[self.y])

    def refuses(self, axis: str) -> str:
        needs_two = axis in ("threshold", "risk", "equation")
        return "two classes" if needs_two and self.kind != BINARY else ""

    def _readout(self) -> "Probabilities":
        return Probabilities(np.unique(self.y), len(self.outputs))

    def sample_size(self, parameters: int, auc: float | None) -> SampleSize:
        return for_classes(parameters, [count / len(self) for count in self._counts if count], auc)

    def summary(self) -> str:
        counts = [f'{n:,} "{name}"' for n, name in zip(self._counts, self.outputs, strict=True)]
        if self.kind == BINARY:
            return f"{counts[1]}, {counts[0]}. Positive class: {self.outputs[1]}"
        return ", ".join(counts)

    def dataset_columns(self) -> dict[str, Any]:
        positive = self.outputs[1] if self.kind == BINARY else None
        own = {"classes": list(self.outputs), "class_counts": self._counts, "positive": positive}
        return super().dataset_columns() | own

    def row_columns(
        self, outputs: Floats | None = None, predicted: Ints | None = None
    ) -> dict[str, Any]:
        columns = {"actual": self.y.astype(np.int16)}
        if outputs is None or predicted is None:
            return columns
        risks = (
            {"probability": outputs[:, 1]} if self.kind == BINARY else {"probabilities": outputs}
        )
        return {**columns, "predicted": predicted.astype(np.int16), **risks}

    @property
    def _counts(self) -> list[int]:
        return list(np.bincount(self.y, minlength=len(self.outputs)).tolist())


@dataclass(frozen=True, eq=False)
class Probabilities:
    """Reads a classifier's predicted probabilities. A class that it never saw gets 0."""

    seen: Ints
    classes: int

    @property
    def free(self) -> slice:
        return _free(self.classes)

    def encode(self, y: Ints) -> Ints:
        # Some libraries refuse labels with a gap, as when a rare class is only among the test rows.
        return np.searchsorted(self.seen, y)

    def outputs(self, model: Any, rows: Floats, options: Mapping[str, Any]) -> Floats:
        probabilities = np.zeros((len(rows), self.classes))
        if not len(rows):
            return probabilities
        given = np.asarray(model.predict_proba(rows, **options), dtype=np.float64)
        if given.shape != (expected := (len(rows), len(self.seen))):
            raise UnusableFit(f"predict_proba gave the shape {given.shape}, not {expected}")
        if not np.isfinite(given).all():
            raise UnusableFit("the model predicted NaN or infinite probabilities")
        if (np.abs(given.sum(axis=1) - 1) > _SUM_TOLERANCE).any() or given.min() < -1e-9:
            raise UnusableFit("predict_proba gave values that are negative or do not sum to 1")
        probabilities[:, self.seen] = given.clip(0, 1)
        return probabilities

    def ranks(self, model: Any, rows: Floats, outputs: Floats) -> Floats | None:
        """Return the decision function if it breaks ties in the probabilities.

        scikit-learn tunes for AUC on the decision function, and so must we to choose as it does.
        """
        if self.classes != 2 or not hasattr(model, "decision_function"):
            return None
        if (distinct := len(np.unique(outputs[:, 1]))) == len(rows):
            return None
        margins = np.asarray(model.decision_function(rows.copy()), dtype=np.float64)
        usable = margins.shape == (len(rows),) and np.isfinite(margins).all()
        finer = usable and len(np.unique(margins)) > distinct
        return np.column_stack([-margins, margins]) if finer else None


def _free(classes: int) -> slice:
    return slice(1 if classes == 2 else 0, None)
