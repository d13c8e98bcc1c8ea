"""Cox's partial likelihood with Efron's ties, from cumulative sums."""

import numpy as np

from bench.arrays import Floats, Mask
from bench.metrics.censoring import from_here_on
from bench.metrics.newton import minimise


class RiskSets:
    """The risk set of each event, and the sums over them that a Cox model needs.

    Rows are given and returned in the caller's order.
    """

    def __init__(self, time: Floats, happened: Mask, weights: Floats | None = None) -> None:
        self.weights = np.ones(len(time)) if weights is None else weights
        self._happened, self._order = happened, np.argsort(time, kind="stable")
        self.events = self._order[happened[self._order]]
        self.times = time[self.events]
        self._first = np.searchsorted(time[self._order], self.times)
        self._passed = np.empty_like(self._order)  # Searching in order is several times faster.
        self._passed[self._order] = np.searchsorted(self.times, time[self._order], "right")
        _, self._starts, self._tie, ties = np.unique(self.times, True, True, True)
        self._ties = ties[self._tie]
        self._share = (np.arange(len(self.times)) - self._starts[self._tie]) / self._ties
        self._weight = self._tied(self.weights[self.events, None])[:, 0] / self._ties

    def fit(self, columns: Floats, penalty: float = 0.0) -> Floats:
        """Return the coefficients that maximise the partial likelihood under a ridge penalty."""

        def loss(scores: Floats) -> float:
            scores = scores - scores.max()
            at_risk = self._at_risk((self.weights * np.exp(scores))[:, None])[:, 0]
            return float(
                self._weight @ np.log(at_risk) - (self.weights * scores)[self.events].sum()
            )

        def derivatives(scores: Floats) -> tuple[Floats, Floats]:
            return self.martingale(scores), self.information(columns, scores)

        return minimise(columns, loss, derivatives, penalty)

    def baseline(self, scores: Floats, times: Floats) -> Floats:
        """Return the log cumulative hazard at these times, of a row whose score is 0."""
        total = np.append(0, self._hazards(scores)[1].cumsum())
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(total[self.times.searchsorted(times, "right")]) - scores.max())

    def martingale(self, scores: Floats) -> Floats:
        """Return the martingale residuals: each row's weighted events less those expected."""
        risks, hazards = self._hazards(scores)
        return np.asarray(self.weights * self._happened - risks * self._exposure(hazards)[:, 0])

    def information(self, columns: Floats, scores: Floats, factor: Floats | float = 1.0) -> Floats:
        """Return the information matrix. `factor` multiplies each event's share of it."""
        (risks, hazards), means = self._hazards(scores), self._means(columns, scores)
        squares = (columns.T * (risks * self._exposure(hazards * factor)[:, 0])) @ columns
        return np.asarray(squares - (means.T * (self._weight * factor)) @ means)

    def schoenfeld(self, columns: Floats, scores: Floats) -> Floats:
        """Return the Schoenfeld residuals: each event's columns less their risk set's mean."""
        means = self._tied(self._means(columns, scores)) / self._ties[:, None]
        return np.asarray(columns[self.events] - means)

    def influences(self, columns: Floats, scores: Floats) -> Floats:
        """Return each row's influence on the Cox coefficients (dfbeta), as rows by coefficients."""
        inverse = np.linalg.pinv(self.information(columns, scores))
        return np.asarray(self.score_residuals(columns, scores) @ inverse)

    def score_residuals(self, columns: Floats, scores: Floats) -> Floats:
        """Return each row's share of the gradient of the log partial likelihood."""
        (risks, hazards), means = self._hazards(scores), self._means(columns, scores)
        expected = columns * self._exposure(hazards) - self._exposure(hazards[:, None] * means)
        residuals = -risks[:, None] * expected
        residuals[self.events] += self.weights[self.events, None] * self.schoenfeld(columns, scores)
        return np.asarray(residuals)

    def _hazards(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return each row's relative hazard times its weight, and each event's baseline hazard."""
        risks = self.weights * np.exp(np.maximum(scores - scores.max(), -600))
        return risks, self._weight / self._at_risk(risks[:, None])[:, 0]

    def _means(self, columns: Floats, scores: Floats) -> Floats:
        risks = self._hazards(scores)[0][:, None]
        return self._at_risk(risks * columns) / self._at_risk(risks)

    def _at_risk(self, values: Floats) -> Floats:
        """Sum the rows' values over each event's risk set, with Efron's handling of ties."""
        # Rows are summed between the distinct event times first, as there are far fewer of those.
        between = np.add.reduceat(values.take(self._order, axis=0), self._first[self._starts])
        total = from_here_on(between).take(self._tie, axis=0)
        if self._share.any():
            total -= self._share[:, None] * self._tied(values.take(self.events, axis=0))
        return total

    def _exposure(self, values: Floats) -> Floats:
        """Sum, for each row, the values of the events whose risk sets it was in."""
        values = values if values.ndim > 1 else values[:, None]
        total = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])[self._passed]
        total[self.events] -= self._tied(self._share[:, None] * values)
        return total

    def _tied(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts).take(self._tie, axis=0)
