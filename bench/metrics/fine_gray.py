"""The risk sets of Fine and Gray's model of the subdistribution hazard, from cumulative sums."""

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics.censoring import CENSORED, COMPETING, EVENT, from_here_on, ratio
from bench.metrics.cox import RiskSets


class SubdistributionSets(RiskSets):
    """Risk sets in which a patient stays after a competing event (Fine and Gray, 1999).

    At time t, one whose competing event was at T weighs G(t) / G(T), where G is the Kaplan-Meier
    probability of being uncensored just before a time. That weight is a product of one factor for
    the event and one for the row, so the sums need no expanded data set. Ties are Breslow's.
    """

    def __init__(
        self, time: Floats, happened: Mask, competed: Mask, weights: Floats | None = None
    ) -> None:
        super().__init__(time, happened, weights)
        self._share = np.zeros(len(self.times))
        distinct, self._at = np.unique(time, return_inverse=True)
        self._lost = ~(happened | competed)
        self._followed = from_here_on(np.bincount(self._at, self.weights).astype(float))
        lost = np.bincount(self._at, self.weights * self._lost).astype(float)
        self._censoring = ratio(lost, self._followed)
        uncensored = np.append(1, 1 - self._censoring).cumprod()[self._at]
        self._of_event = uncensored[self.events, None]
        self._of_row = ratio(competed.astype(float), uncensored)[:, None]
        # For each distinct time, the number of rows and of events before it.
        self._rows_before = np.searchsorted(time[self._order], distinct)
        self._events_before = np.searchsorted(self.times, distinct)

    def score_residuals(self, columns: Floats, scores: Floats) -> Floats:
        """Return each row's share of the score, with its effect through the curve of censoring."""
        (risks, hazards), means = self._hazards(scores), self._means(columns, scores)
        risks, hazards = risks[:, None], hazards[:, None]

        def across(of_rows: Floats, of_events: Floats) -> Floats:
            """Sum over the competing events before each time, and the events from then on."""
            earlier = self._stayed(of_rows)[self._rows_before]
            return np.asarray(earlier * self._to_come(of_events)[self._events_before])

        shifts = across(risks * columns, hazards) - across(risks, hazards * means)
        shifts = ratio(shifts, self._followed[:, None])
        expected = (shifts * self._censoring[:, None]).cumsum(axis=0)
        through = self._lost[:, None] * shifts[self._at] - expected[self._at]
        own = super().score_residuals(columns, scores)
        return np.asarray(own + self.weights[:, None] * through)

    def _at_risk(self, values: Floats) -> Floats:
        stayed = self._of_event * self._stayed(values)[self._first]
        return np.asarray(super()._at_risk(values) + stayed)

    def _exposure(self, values: Floats) -> Floats:
        later = self._to_come(values if values.ndim > 1 else values[:, None])[self._passed]
        return super()._exposure(values) + self._of_row * later

    def _stayed(self, values: Floats) -> Floats:
        """Sum the weighted values of the competing events among the first 0, 1, 2, ... rows."""
        return np.pad((values * self._of_row)[self._order].cumsum(axis=0), ((1, 0), (0, 0)))

    def _to_come(self, values: Floats) -> Floats:
        """Sum the events' weighted values without the first 0, 1, 2, ... events."""
        return np.pad(from_here_on(values * self._of_event), ((0, 1), (0, 0)))


def subdistribution_sets(time: Floats, status: Floats, weights: Floats | None = None) -> RiskSets:
    """Return Fine and Gray's risk sets. Without competing events, they are Cox's."""
    if (competed := status == COMPETING).any():
        return SubdistributionSets(time, status == EVENT, competed, weights)
    return RiskSets(time, status != CENSORED, weights)
