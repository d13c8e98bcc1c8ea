"""The estimators of a points score, for two classes and for a time to event, in NumPy alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.metrics.censoring import COMPETING, EVENT
from bench.metrics.fine_gray import subdistribution_sets
from bench.metrics.logistic import expit, fit_logistic
from bench.steps.forms import Form, Score, Split
from bench.steps.points.candidates import Candidates, screened
from bench.steps.points.reference import Reference, Residuals
from bench.steps.points.search import Search

MAX_SEARCH_ROWS = 20_000
_LARGEST = {"max_items": 20, "max_points": 100}


@dataclass(frozen=True, eq=False)
class Item:
    """A row earns `points`, which may be negative, if any of some columns reaches a cut-off."""

    columns: Ints  # Several only for the commonest level, with which the rare ones are counted.
    cutoff: float
    points: int


class _Points:
    """What the scores of all outcomes share: their items, and the effect of one point."""

    def __init__(self, max_items: int = 8, max_points: int = 9) -> None:
        self.max_items = max_items  # Each cut-off or level that earns points is one item.
        self.max_points = max_points  # That one feature can earn.

    def check_params(self) -> None:
        for name, largest in _LARGEST.items():
            if type(value := getattr(self, name)) is not int or not 0 < value <= largest:
                message = f'"{name}" must be a whole number from 1 to {largest}, not {value!r}'
                raise ValueError(message)

    def totals(self, rows: Floats) -> Ints:
        """Return each row's total points. The lowest possible total is 0."""
        totals = np.full(len(rows), self.offset)
        for item in self.items:
            totals += item.points * (rows[:, item.columns] >= item.cutoff).any(axis=1)
        return totals

    def _score(self, intercept: float) -> Score:
        """Return the linear predictor as one split for each item, whose leaves are its points."""
        splits = [
            Split(column, float(np.nextafter(item.cutoff, -np.inf)), True, 0.0, float(item.points))
            for item in self.items
            for column in item.columns.tolist()
        ]
        return Score(intercept + self.slope * self.offset, trees=splits, scale=self.slope)

    def _learn(
        self,
        rows: Floats,
        happened: Mask,
        weights: Floats | None,
        sources: Ints | None,
        groups: Ints | None,
        likelihood: Callable[[Ints, Floats], tuple[Residuals, float]],
    ) -> None:
        """Find the items and the slope. `sources` has the feature behind each column.

        `likelihood` takes some rows' positions and weights. It returns their residuals as a
        function of the linear predictor, and the linear predictor of a model without features.
        """
        self.items: list[Item] = []
        self.offset, self.slope = 0, 0.0
        sources = np.arange(rows.shape[1]) if sources is None else sources
        used, weights = _searched_rows(happened, weights, groups)
        rows, groups = rows[used], None if groups is None else groups[used]
        residuals, start = likelihood(used, weights)
        kept = screened(rows, sources, residuals(np.full(len(rows), start))[0])
        each = (Candidates.of(rows, np.flatnonzero(sources == k), groups) for k in kept)
        if not (features := [feature for feature in each if feature.columns]):
            return
        reference = Reference.fit(features, residuals, start)
        search = Search.of(features, reference)
        points = search.points(self.max_items, self.max_points)
        for k, feature in enumerate(features):
            own = points[search.owners == k]
            items = map(Item, feature.columns, feature.cutoffs.tolist(), own.tolist())
            self.items += [item for item in items if item.points]
            self.offset -= int((own @ feature.met).min())
        self.slope = max(reference.slope(self.totals(rows).astype(float), residuals, start), 0)


class Points(_Points):
    """A points score for two classes. The log odds are `intercept + slope * total`."""

    def fit(
        self,
        rows: Floats,
        y: Ints,
        sample_weight: Floats | None = None,
        sources: Ints | None = None,
        groups: Ints | None = None,
    ) -> Self:
        def likelihood(used: Ints, weights: Floats) -> tuple[Residuals, float]:
            events = y[used]

            def residuals(scores: Floats) -> tuple[Floats, Floats]:
                risks = expit(scores)
                return weights * (events - risks), weights * risks * (1 - risks)

            return residuals, float(np.log(weights @ events / (weights @ (1 - events))))

        self._learn(rows, y == 1, sample_weight, sources, groups, likelihood)
        scores, weights = self.slope * self.totals(rows), sample_weight
        ones, centre = np.ones((len(y), 1)), scores.mean()
        level = fit_logistic(
            ones, y.astype(float), scores - centre, 1.0 if weights is None else weights
        )
        self.intercept = float(level[0] - centre)
        return self

    def predict_proba(self, rows: Floats) -> Floats:
        risks = expit(self.intercept + self.slope * self.totals(rows))
        return np.column_stack([1 - risks, risks])

    def form(self) -> Form:
        return Form("logit", [self._score(self.intercept)])


class HazardPoints(_Points):
    """A points score for a time to event. `predict` gives the log hazard ratio against 0 points.

    Under competing events that is of the subdistribution hazard, so that one total gives the risk.
    """

    def fit(
        self,
        rows: Floats,
        y: Any,
        sample_weight: Floats | None = None,
        sources: Ints | None = None,
        groups: Ints | None = None,
    ) -> Self:
        competed = y["competing"] if "competing" in y.dtype.names else False
        status = EVENT * y["event"] + COMPETING * competed

        def likelihood(used: Ints, weights: Floats) -> tuple[Residuals, float]:
            sets = subdistribution_sets(y["time"][used], status[used], weights)

            def residuals(scores: Floats) -> tuple[Floats, Floats]:
                left = sets.martingale(scores)
                return left, (weights * y["event"][used] - left).clip(min=0)

            return residuals, 0.0

        self._learn(rows, y["event"], sample_weight, sources, groups, likelihood)
        return self

    def predict(self, rows: Floats) -> Floats:
        return np.asarray(self.slope * self.totals(rows))

    def form(self) -> Form:
        return Form("identity", [self._score(0.0)])


def _searched_rows(
    happened: Mask, weights: Floats | None, groups: Ints | None
) -> tuple[Ints, Floats]:
    """Return the rows on which the items are searched for, and their weights.

    A long table is sampled, apart for the rows with and without the event, so that a rare outcome
    keeps all its rows. The weights sum to the effective number of patients.
    """
    weights = np.ones(len(happened)) if weights is None else weights
    by_patient = weights if groups is None else np.bincount(groups, weights)
    weights = weights * by_patient.sum() / (by_patient @ by_patient)
    if len(happened) <= MAX_SEARCH_ROWS:
        return np.arange(len(happened)), weights
    random, kept = np.random.default_rng(0), []
    for own in map(np.flatnonzero, (happened, ~happened)):
        size = max(MAX_SEARCH_ROWS // 2, MAX_SEARCH_ROWS - (len(happened) - len(own)))
        kept.append(random.permutation(own)[:size])
        weights[own] *= len(own) / max(len(kept[-1]), 1)
    used = np.sort(np.concatenate(kept))
    return used, weights[used]
