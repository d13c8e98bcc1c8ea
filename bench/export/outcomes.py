"""The methods of an exported model that depend on its kind of outcome."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bench.arrays import Floats, Ints
from bench.decide.thresholds import predicted_classes
from bench.errors import BenchError
from bench.export.estimator import ExportedModel
from bench.outcomes import TimeToEvent


class Classifier(ExportedModel):
    """An exported classifier."""

    @property
    def classes_(self) -> NDArray[Any]:
        """Return the labels sorted, as scikit-learn does. The positive one may be first."""
        return np.sort(self._labels)

    @property
    def positive_class_(self) -> Any:
        labels = self.contents.labels
        return labels[1] if len(labels) == 2 else None

    @property
    def threshold_(self) -> float | None:
        """Return the probability above which the positive class is predicted."""
        return self.contents.threshold

    def predict(self, X: Any, **options: Any) -> NDArray[Any]:
        """Return each row's class, or None where `predict_proba` gives no probability."""
        outputs = self._checked(X, **options)
        labels, unscored = self._labels[self._predicted_classes(outputs)], np.isnan(outputs[:, 0])
        return (
            np.where(unscored, np.array(None), labels.astype(object)) if unscored.any() else labels
        )

    def predict_proba(self, X: Any, **options: Any) -> Floats:
        """Return each row's class probabilities, with a column for each of `classes_`.

        A row that cannot be scored reliably gets NaN, and a warning gives the reason. The options
        are those of `predict_table`.
        """
        return self._checked(X, **options)[:, np.argsort(self._labels)]

    def explain_columns(self) -> str:
        if self.threshold_ is None:
            return ""
        positive, threshold = self.positive_class_, self.threshold_
        return f'The probability is that of "{positive}", which is predicted above {threshold:.3g}.'

    def _columns(self, outputs: Floats) -> dict[str, pl.Series]:
        free = slice(1 if len(self.contents.classes) == 2 else 0, None)
        titles = [f"probability_{name}" for name in self.contents.classes[free]]
        classes = pl.Series(self._predicted_classes(outputs)).set(
            pl.Series(np.isnan(outputs[:, 0])), None
        )
        probabilities = _named(titles if len(titles) > 1 else ["probability"], outputs[:, free])
        return {"predicted": pl.Series(self.contents.labels).gather(classes), **probabilities}

    @property
    def _labels(self) -> NDArray[Any]:
        labels = self.contents.labels
        return np.array(labels, dtype=object if isinstance(labels[0], str) else None)

    def _predicted_classes(self, outputs: Floats) -> Ints:
        return predicted_classes(np.nan_to_num(outputs), self.threshold_)


class Regressor(ExportedModel):
    """An exported model of a continuous outcome."""

    def predict(self, X: Any, **options: Any) -> Floats:
        """Return each row's value, or NaN with a warning. The options are `predict_table`'s."""
        return self._checked(X, **options)[:, 0]

    def predict_interval(self, X: Any, **options: Any) -> Floats:
        """Return each row's 95% prediction interval, or NaN if the model has none."""
        return self._limits(self._checked(X, **options))

    def explain_columns(self) -> str:
        if self.contents.limits is None:
            return "A baseline, a score or a model of very few rows has no prediction interval."
        return "The prediction interval holds the value for 95% of patients like those in training."

    def _columns(self, outputs: Floats) -> dict[str, pl.Series]:
        titles = ["predicted_value", "prediction_low", "prediction_high"]
        return _named(titles, np.hstack([outputs, self._limits(outputs)]))

    def _limits(self, outputs: Floats) -> Floats:
        limits = self.contents.limits
        return limits(outputs[:, 0]) if limits else np.full((len(outputs), 2), np.nan)


class SurvivalModel(ExportedModel):
    """An exported survival model. As in scikit-survival, a higher prediction is a higher risk."""

    @property
    def horizons_(self) -> Floats:
        return np.array(self.contents.horizons)

    def predict(self, X: Any, **options: Any) -> Floats:
        """Return each row's risk by the first horizon, or NaN with a warning."""
        return self._checked(X, **options)[:, 0]

    def predict_risks(self, X: Any, **options: Any) -> Floats:
        """Return each row's risk of the event, with a column for each time in `horizons_`.

        The options are those of `predict_table`.
        """
        return self._checked(X, **options)[:, : len(self.horizons_)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's C. `y` is scikit-survival's array, or follow-up and status."""
        y, outputs = np.asarray(y), self._checked(X)
        y = np.column_stack([y[name] for name in y.dtype.names[::-1]]) if y.dtype.names else y
        if y.shape != (len(outputs), 2) or not np.isin(y[:, 1], (0, 1, 2)).all():
            raise BenchError(
                "y needs two columns for each row of X: the follow-up, and then the status as "
                "0 (censored), 1 (the event) or 2 (a competing event)."
            )
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        outcome = TimeToEvent.of(y[:, 0], y[:, 1], self.contents.horizons, (), weights)
        return float(outcome.metrics["harrell_c"].score(outcome.sample(outputs[None])).item())

    def explain_columns(self) -> str:
        return f"The probability is the risk of the event by {self.contents.classes[0]}."

    def _columns(self, outputs: Floats) -> dict[str, pl.Series]:
        each = [f"probability_{name}" for name in self.contents.classes[: len(self.horizons_)]]
        return _named(["probability"], outputs) | _named(each if each[1:] else [], outputs)


def _named(titles: list[str], outputs: Floats) -> dict[str, pl.Series]:
    """Return the first columns of `outputs` as series with these titles, with null for NaN."""
    return {title: pl.Series(outputs[:, at], nan_to_null=True) for at, title in enumerate(titles)}
