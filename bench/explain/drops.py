"""Measure how much a test score worsens when features are shuffled or left out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.outcomes import Outcome

BOOTSTRAP_SAMPLES = 200
_MAX_WEIGHTS = 4_000_000
_MIN_BOOTSTRAP_SAMPLES = 30


class Drop(NamedTuple):
    """The change in a test score without some features, with its standard error."""

    score_with: float
    score_without: float
    importance: float  # Positive when the score got worse.
    std_error: float
    direction: float


@dataclass(frozen=True, eq=False)
class ReferenceScore:
    """The score of some test rows with all features, against which changes are measured."""

    metric: str
    outcome: Outcome
    patients: Ints  # A number for each row, which the rows of one patient share.
    outputs: Floats
    predicted: Ints

    def drop(self, outputs: Floats, predicted: Ints, features: Floats) -> Drop:
        """Return how much the score worsens, averaged over several variants of the predictions.

        Each variant was made with some features shuffled or left out. `features` holds their
        values.
        """
        without = self._scores(outputs, predicted).mean(axis=0)
        drops = (self.outcome.metrics[self.metric].sign * (self._intact - without)).round(12) + 0.0
        effects = (self.outputs - outputs)[..., self.outcome.free].mean(axis=0).round(12)
        direction = np.nan
        if features.shape[1] == effects.shape[1] == 1:  # Several of either share no direction.
            direction = _correlation(features[:, 0], effects[:, 0])
        return Drop(self._intact[0], without[0], drops[0], drops[1:].std(ddof=1), direction)

    @cached_property
    def _intact(self) -> Floats:
        return np.asarray(self._scores(self.outputs[None], self.predicted[None])[0])

    @cached_property
    def _weights(self) -> Floats:
        """Return a column of ones, followed by Bayesian bootstrap weights for the patients.

        Unlike an ordinary bootstrap sample, these never lose a class.
        """
        patients = np.unique(self.patients, return_inverse=True)[1]
        samples = np.clip(_MAX_WEIGHTS // len(patients), _MIN_BOOTSTRAP_SAMPLES, BOOTSTRAP_SAMPLES)
        weights = np.random.default_rng(0).exponential(size=(patients.max() + 1, samples + 1))
        weights[:, 0] = 1
        return np.asarray(weights[patients])

    def _scores(self, outputs: Floats, predicted: Ints) -> Floats:
        sample = self.outcome.sample(outputs, predicted, weightings=self._weights)
        return self.outcome.metrics[self.metric].score(sample)


def _correlation(feature: Floats, effect: Floats) -> float:
    known = ~np.isnan(feature)
    if not known.any() or not np.ptp(feature[known]) or not np.ptp(effect[known]):
        return np.nan
    return float(np.corrcoef(feature[known], effect[known])[0, 1])
