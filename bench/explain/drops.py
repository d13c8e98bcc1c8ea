"""How much worse one part's score gets without some features."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.metrics import METRICS, Sample

DRAWS = 200
_MOST_WEIGHTS = 4_000_000
_FEWEST_DRAWS = 30


class Drop(NamedTuple):
    score_with: float
    score_without: float
    importance: float  # Positive when the score got worse.
    std_error: float
    direction: float


@dataclass(frozen=True, eq=False)
class Yardstick:
    """The intact predictions of some test rows."""

    metric: str
    labels: Ints
    units: Ints  # Rows with one number are one patient.
    probabilities: Floats
    predicted: Ints

    def drop(self, probabilities: Floats, predicted: Ints, feature: Floats | None) -> Drop:
        """The mean over variants of the predictions. `feature` is what they were made without."""
        without = self._scores(probabilities, predicted).mean(axis=0)
        moves = METRICS[self.metric].sign * (self._intact - without)
        moves = moves.round(12) + 0.0
        direction = np.nan
        if feature is not None and probabilities.shape[-1] == 2:
            effect = (self.probabilities[:, 1] - probabilities[..., 1]).mean(axis=0)
            direction = _correlation(feature, effect.round(12))
        return Drop(self._intact[0], without[0], moves[0], moves[1:].std(ddof=1), direction)

    @cached_property
    def _intact(self) -> Floats:
        return np.asarray(self._scores(self.probabilities[None], self.predicted[None])[0])

    @cached_property
    def _weights(self) -> Floats:
        """Equal weights, then a Bayesian bootstrap of patients, which never loses a rare class."""
        units = np.unique(self.units, return_inverse=True)[1]
        draws = np.clip(_MOST_WEIGHTS // len(units), _FEWEST_DRAWS, DRAWS)
        weights = np.random.default_rng(0).exponential(size=(units.max() + 1, draws + 1))
        weights[:, 0] = 1
        return np.asarray(weights[units])

    def _scores(self, probabilities: Floats, predicted: Ints) -> Floats:
        return METRICS[self.metric].score(
            Sample(self.labels, probabilities, predicted, self._weights)
        )


def _correlation(feature: Floats, effect: Floats) -> float:
    known = ~np.isnan(feature)
    if not known.any() or not np.ptp(feature[known]) or not np.ptp(effect[known]):
        return np.nan
    return float(np.corrcoef(feature[known], effect[known])[0, 1])
