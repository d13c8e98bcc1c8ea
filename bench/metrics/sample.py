"""The input of every metric: observed outcomes, several models' predictions, and row weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Floats, Ints, Mask
from bench.metrics.censoring import Censoring

T = TypeVar("T")

# A probability is moved this far inside (0, 1) before a logarithm is taken, as in scikit-learn.
CLIP = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Sample:
    """Observed outcomes with the predictions of several candidates, such as configs.

    A weighting gives each row a weight, as a bootstrap sample does. Metrics score every candidate
    under every weighting at once.
    """

    actual: NDArray[Any]  # Each row's outcome, as `Outcome.y` has it.
    outputs: Floats  # Candidates by rows by outputs: for classes, their probabilities.
    calls: Ints | None = None  # Candidates by rows. The default threshold applies without them.
    weightings: Floats | None = None  # Rows by weightings, such as bootstrap samples.
    uncalled: float = np.nan  # The precision of a class that is never predicted.
    sensitivity: float = 0.9  # At which specificities are matched.
    parts: Ints | None = None  # In a pool, the number of the sample that each row is from.
    row_weights: Floats | None = None  # Sampling weights, which multiply every weighting.
    times: tuple[float, ...] = ()  # Of the outputs, where they are risks by some times.

    @cached_property
    def weights(self) -> Floats:
        """Return the row weights, with a column for each bootstrap sample or else just one.

        They include any sampling weights, and are otherwise 1 by default.
        """
        weights = np.ones((len(self.actual), 1)) if self.weightings is None else self.weightings
        if self.row_weights is None or not len(weights):
            return weights
        return np.asarray(weights * (self.row_weights / self.row_weights.mean())[:, None])

    @cached_property
    def censoring(self) -> Censoring:
        return Censoring(self.actual, self.weights)

    @cached_property
    def predicted(self) -> Ints:
        """Return the predicted classes, as an array of models by rows."""
        calls = default_predictions(self.outputs) if self.calls is None else self.calls
        return calls.reshape(self.outputs.shape[:2])

    @property
    def classes(self) -> int:
        return int(self.outputs.shape[-1])

    def take(self, rows: Mask, weightings: Floats | None, candidates: slice) -> "Sample":
        """Return a sample with only these rows and these models, and with new row weights."""
        outputs, calls = self.outputs[candidates, rows], self.predicted[candidates, rows]
        parts = None if self.parts is None else self.parts[rows]
        own = None if self.row_weights is None else self.row_weights[rows]
        taken = replace(self, actual=self.actual[rows], outputs=outputs, calls=calls, parts=parts)
        return replace(taken, weightings=weightings, row_weights=own)

    @staticmethod
    def pool(samples: Sequence["Sample"]) -> "Sample":
        """Concatenate the rows of several samples, such as the folds. None may be bootstrapped."""
        weights = [each.row_weights for each in samples if each.row_weights is not None]
        return replace(
            samples[0],
            actual=np.concatenate([each.actual for each in samples]),
            outputs=np.concatenate([each.outputs for each in samples], axis=1),
            calls=np.hstack([each.predicted for each in samples]),
            parts=np.repeat(np.arange(len(samples)), [len(each.actual) for each in samples]),
            row_weights=np.concatenate(weights) if weights else None,
        )

    def kept(self, compute: Callable[["Sample"], T]) -> T:
        """Return `compute(self)`, and cache it for the other metrics that need it."""
        shared: dict[object, T] = vars(self).setdefault("_shared", {})
        if compute not in shared:
            shared[compute] = compute(self)
        return shared[compute]

    def mean(self, values: Floats | Mask) -> Floats:
        """Average each model's values over the rows, once for each column of row weights."""
        return np.asarray(values @ self.weights / self.weights.sum(axis=0))

    def mean_influence(self, values: Floats | Mask) -> Floats:
        """Return each row's influence on the weighted mean of `values`, for each model.

        It uses the first column of row weights.
        """
        weights = self.weights[:, 0]
        return np.asarray((values - self.mean(values)[:, :1]) * weights / weights.sum())

    def varies(self, values: Floats) -> Mask:
        """Return for each model whether its values vary within at least one of the joined folds."""
        parts = np.zeros(len(self.actual), int) if self.parts is None else self.parts
        return np.asarray((values != values[:, np.searchsorted(parts, parts)]).any(axis=1))

    def rows_carrying(self, values: Floats) -> Floats:
        """Return the effective number of rows behind the variance of each model's values.

        It is Kish's effective sample size of the squared deviations, so it is small when a few
        outliers dominate.
        """
        squares = self.weights[:, 0] * (values - self.mean(values)[:, :1]) ** 2
        return np.asarray(squares.sum(axis=1) ** 2 / (squares**2).sum(axis=1))

    def one_against_rest(self) -> list[tuple[Floats, Mask]]:
        """Return each class's predicted probabilities, with a mask of the rows in that class.

        A binary outcome gives only the positive class.
        """
        each = [1] if self.classes == 2 else range(self.classes)
        return [(self.outputs[..., k], self.actual == k) for k in each]


def default_predictions(probabilities: Floats) -> Ints:
    """Return the likeliest class. Of two classes, a tie goes to the negative one."""
    if probabilities.shape[-1] == 2:
        return (probabilities[..., 1] > 0.5).astype(np.int64)
    return np.asarray(probabilities.argmax(axis=-1), dtype=np.int64)


def class_mean(values: Floats, weights: Floats | Mask) -> Floats:
    """Return the weighted mean over the first axis. A value without weight may be NaN."""
    return np.asarray((np.where(weights > 0, values, 0) * weights).sum(0) / weights.sum(0))
