"""Inverse probability of censoring weights (IPCW), from the Kaplan-Meier curve of censoring."""

import numpy as np

from bench.arrays import Floats, Mask

CENSORED, EVENT, COMPETING = 0, 1, 2


def from_here_on(values: Floats) -> Floats:
    """Return the sum of each entry and all later ones, along the first axis."""
    return np.asarray(values[::-1].cumsum(axis=0)[::-1])


def ratio(above: Floats, below: Floats) -> Floats:
    """Divide, with 0 where there is nothing to divide by."""
    return np.asarray(above / np.where(below > 0, below, np.inf))


class Censoring:
    """The Kaplan-Meier curve of censoring, for each column of row weights, such as a bootstrap's.

    Where an event and a censoring share a time, the event comes first.
    """

    def __init__(self, y: Floats, weights: Floats) -> None:
        """`y` has each row's follow-up and status. Each column of `weights` gives one curve."""
        self.time, self.status, self._weights = y[:, 0], y[:, 1], weights
        self.times, self.at = np.unique(self.time, return_inverse=True)
        self._order = np.argsort(self.at, kind="stable")
        self._starts = np.searchsorted(self.at[self._order], np.arange(len(self.times)))
        self._lost = (self.status == CENSORED)[:, None]
        self.at_risk = from_here_on(self.by_time(weights))
        self._later = np.vstack([self.at_risk[1:], np.zeros(weights.shape[1])])
        lost = self.by_time(weights * self._lost)
        self._hazard = ratio(lost, self._later + lost)
        # The probability of being uncensored just before each time, and then after the last.
        self.followed = np.vstack([np.ones(weights.shape[1]), 1 - self._hazard]).cumprod(axis=0)

    def by_time(self, values: Floats) -> Floats:
        """Sum the rows' values for each distinct follow-up time."""
        return np.add.reduceat(values[self._order], self._starts) if len(values) else values

    def happened(self, horizon: float) -> Mask:
        """Return which rows had the event by the horizon."""
        return np.asarray((self.time <= horizon) & (self.status == EVENT))

    def weights(self, horizon: float) -> Floats:
        """Return each row's weight times its inverse probability of censoring weight (IPCW).

        That is 0 for a row that was censored before the horizon.
        """
        known = ~self._lost | (self.at >= (end := self._end(horizon)))[:, None]
        return ratio(self._weights * known, self.followed[np.minimum(self.at, end)])

    def _end(self, horizon: float) -> int:
        """Return the position of the first time at which a patient has passed the horizon.

        This is the one rule for censoring exactly at the horizon. As in R, such a patient is lost,
        unless they outnumber those followed for longer, as when a study ends at the horizon.
        """
        ends = ((self.time == horizon) & self._lost[:, 0]).sum() > (self.time > horizon).sum()
        return int(np.searchsorted(self.times, horizon, "left" if ends else "right"))

    def reaches(self, horizon: float) -> Floats:
        """Return 1 for each column of weights whose follow-up lasts to the horizon, else NaN."""
        return np.where(self.followed[self._end(horizon)] > 0, 1.0, np.nan)

    def influence(self, influences: Floats, horizon: float) -> Floats:
        """Correct an IPCW metric's influence function for the censoring curve being estimated.

        `influences` has each row's effect on the metric if the curve were known, as models by rows.
        """
        beyond = from_here_on(self.by_time(influences.T))
        beyond = np.vstack([beyond[1:], np.zeros(len(influences))])
        each = ratio(beyond, self._later)
        each[self._end(horizon) :] = 0
        expected = each * self._hazard
        before = expected.cumsum(axis=0) - expected
        through = self._weights * (self._lost * (each - expected)[self.at] - before[self.at])
        return np.asarray(influences + through.T)

    def log_rank_scores(self) -> Floats:
        """Return each row's log-rank score: its observed minus its expected number of events.

        A row with a competing event stays in the risk set, as in Gray's test.
        """
        followed, competed = self.followed[:-1], (self.status == COMPETING)[:, None]
        happened = (self.status == EVENT)[:, None]
        staying = ratio(self.by_time(self._weights * competed), followed)
        at_risk = self.at_risk + followed * (staying.cumsum(axis=0) - staying)
        hazard = ratio(self.by_time(self._weights * happened), at_risk)
        afterwards = ratio(from_here_on(hazard * followed) - hazard * followed, followed)
        expected = hazard.cumsum(axis=0)[self.at] + competed * afterwards[self.at]
        return np.asarray((happened - expected)[:, 0])
