"""Survival models, each assembled by an adapter from fits of ordinary estimators."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any, Self, cast

import numpy as np

from bench.arrays import Floats, Ints
from bench.metrics import CLIP
from bench.metrics.censoring import CENSORED, COMPETING, EVENT, from_here_on, ratio
from bench.metrics.cox import RiskSets
from bench.metrics.fine_gray import subdistribution_sets
from bench.outcomes import Classes, Continuous, Readout, TimeToEvent
from bench.outcomes.continuous import Means
from bench.outcomes.time_to_event import rising
from bench.steps.preparation import Prepared
from bench.steps.regression import check_penalty
from bench.steps.setting import Setting

Problems = Iterator[tuple[Prepared, Readout]]
_INTERVALS = 50
_MAX_COLUMNS_FOR_EXPOSURE = 100
_CELLS_AT_ONCE = 20_000_000


@dataclass(frozen=True, eq=False)
class Adapted:
    """A survival model that is assembled from one or more ordinary fitted models."""

    parts: tuple[Any, ...]  # Each is a `Trained`. The first is of the event, by the first horizon.

    @classmethod
    def problems(cls, state: Prepared, model: Any) -> Problems:
        """Yield, for each ordinary model to fit, its training data and how to read its output."""
        raise NotImplementedError

    @classmethod
    def of(cls, parts: tuple[Any, ...], state: Prepared, setting: Setting) -> Self:
        """Assemble the survival model from `parts`, the models fitted to what `problems` yields."""
        raise NotImplementedError

    @property
    def feature_importances_(self) -> Any:
        with suppress(NotImplementedError):  # As in scikit-survival's forests.
            return self.parts[0].model.feature_importances_

    @property
    def coef_(self) -> Any:
        return self.parts[0].model.coef_


@dataclass(frozen=True, eq=False)
class Hazards(Adapted):
    """Cause-specific hazard models: one for the event, and one for any competing events."""

    slopes: Floats  # For each cause, the factor on its model's scores.
    baselines: Floats  # Causes by edges: the log cumulative hazard at a score of 0.
    at: Ints  # The edge of each output.

    link_name = "log_hazard"  # The scale on which its equation is linear.

    @classmethod
    def problems(cls, state: Prepared, model: Any) -> Problems:
        outcome = _outcome(state)
        has_curves = hasattr(model, "predict_survival_function")
        for cause in outcome.causes:
            alone = np.column_stack([outcome.follow_up, outcome.status == cause])
            readout = Curves(_edges(outcome)) if has_curves else Means()
            yield replace(state, outcome=replace(outcome, y=alone)), readout

    @classmethod
    def of(cls, parts: tuple[Any, ...], state: Prepared, setting: Setting) -> Self:
        for part, hazard in zip(parts, ("the event", "the competing events"), strict=False):
            is_stated = part is parts[0] and bool(setting.predictors.formula)
            check_penalty(part.model, f"The Cox model of {hazard}", is_stated)
        outcome = _outcome(state)
        edges = _edges(outcome)
        slopes, baselines = np.ones(len(parts)), np.zeros((len(parts), len(edges)))
        for k, (cause, part) in enumerate(zip(outcome.causes, parts, strict=True)):
            if not hasattr(part.model, "predict_survival_function"):
                scores, sets = part.outputs(state.rows.copy()), _risk_sets(outcome, cause)
                if not setting.is_built_in:  # Its scores may be on any scale.
                    slopes[k] = sets.fit(scores - scores.mean())[0] if np.ptp(scores) else 0
                baselines[k] = sets.baseline(slopes[k] * scores[:, 0], edges)
        return cls(parts, slopes, baselines, np.searchsorted(edges, outcome.times))

    def score(self, cause: int, rows: Floats) -> Floats:
        """Return the log hazard ratio of a cause, if its model gives one."""
        return np.asarray(self.slopes[cause] * self.parts[cause].outputs(rows.copy())[:, 0])

    def predict_risks(self, rows: Floats) -> Floats:
        each = [self._log_hazards(k, rows) for k in range(len(self.parts))]
        return cumulative_incidence(each)[:, self.at]

    def _log_hazards(self, cause: int, rows: Floats) -> Floats:
        scores = self.parts[cause].outputs(rows.copy())
        return np.asarray(self.slopes[cause] * scores + self.baselines[cause])


@dataclass(frozen=True, eq=False)
class Subdistribution(Hazards):
    """One model of the event's subdistribution hazard, which gives its risk by itself."""

    link_name = "log_subhazard"

    @classmethod
    def problems(cls, state: Prepared, model: Any) -> Problems:
        yield state, Means()

    @classmethod
    def of(cls, parts: tuple[Any, ...], state: Prepared, setting: Setting) -> Self:
        check_penalty(parts[0].model, "The Fine–Gray model", bool(setting.predictors.formula))
        outcome = _outcome(state)
        sets = subdistribution_sets(outcome.follow_up, outcome.status, outcome.shares)
        edges, at = np.unique_inverse(outcome.times)
        baseline = sets.baseline(parts[0].outputs(state.rows.copy())[:, 0], edges)
        return cls(parts, np.ones(1), baseline[None], at)


@dataclass(frozen=True, eq=False)
class Rates(Hazards):
    """Hazard models from regressors with a Poisson loss.

    With the cumulative baseline hazard as the exposure, that loss equals Cox's.
    """

    @classmethod
    def problems(cls, state: Prepared, model: Any) -> Problems:
        outcome, columns = _outcome(state), state.rows[:, :0]
        if state.rows.shape[1] <= _MAX_COLUMNS_FOR_EXPOSURE:
            # Without a linear model, the baseline would flatten as the frail leave first.
            known = np.ma.masked_invalid(state.rows)
            columns = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)
        for cause in outcome.causes:
            sets, happened = _risk_sets(outcome, cause), outcome.status == cause
            exposure = np.exp(sets.baseline(columns @ sets.fit(columns, 1.0), outcome.follow_up))
            exposure *= sets.weights @ happened / (sets.weights @ exposure)
            rates = Continuous(ratio(happened, exposure), ("rate",), sets.weights * exposure)
            yield replace(state, outcome=rates).take(exposure > 0), LogRates()


@dataclass(frozen=True, eq=False)
class Leaves(Adapted):
    """A survival forest, grown as a regression forest on log-rank scores.

    A patient's risk is the Aalen-Johansen estimate among the training rows in the same leaves.
    """

    shares: Any  # Sparse: every tree's nodes, by the interval and the way in which rows leave.
    at: Ints

    @classmethod
    def problems(cls, state: Prepared, model: Any) -> Problems:
        scores = Continuous(state.outcome.response, ("score",), state.outcome.weights)
        yield replace(state, outcome=scores), Means()

    @classmethod
    def of(cls, parts: tuple[Any, ...], state: Prepared, setting: Setting) -> Self:
        from scipy.sparse import csr_array

        outcome = _outcome(state)
        edges, status = _edges(outcome, always=True), outcome.status.astype(int)
        # A censored row leaves after the edge that is nearest. Interval 0 ends before all events.
        # A row exactly between two edges takes the later one, however the time's unit rounds.
        middles = (edges + np.append(0, edges[:-1])) / 2 * (1 - 1e-12)
        interval = np.where(
            status == CENSORED,
            np.searchsorted(middles, outcome.follow_up, "right"),
            np.searchsorted(edges, outcome.follow_up) + 1,
        )
        leaves, nodes = _leaves(parts[0].model, state.rows)
        weights = np.repeat(outcome.shares, leaves.shape[1])
        weights /= np.bincount(leaves.ravel(), weights)[leaves.ravel()]
        cells = leaves.ravel(), np.repeat(3 * interval + status, leaves.shape[1]).astype(np.int32)
        shares = csr_array((weights, cells), shape=(nodes, 3 * (len(edges) + 2)))
        return cls(parts, shares, np.searchsorted(edges, outcome.times))

    def predict_risks(self, rows: Floats) -> Floats:
        blocks = np.array_split(rows, 1 + len(rows) * self.shares.shape[1] // _CELLS_AT_ONCE)
        return np.concatenate([self._risks(block) for block in blocks])

    def _risks(self, rows: Floats) -> Floats:
        from scipy.sparse import csr_array

        leaves, nodes = _leaves(self.parts[0].model, rows)
        starts = np.arange(0, leaves.size + 1, leaves.shape[1])
        own = csr_array((np.ones(leaves.size), leaves.ravel(), starts), shape=(len(rows), nodes))
        leaving = (own @ self.shares).toarray().T.reshape(-1, 3, len(rows))
        hazards = ratio(leaving, from_here_on(leaving.sum(axis=1))[:, None])
        free = (1 - hazards[:, EVENT] - hazards[:, COMPETING]).cumprod(axis=0)
        return np.asarray((free[:-1] * hazards[1:, EVENT]).cumsum(axis=0)[self.at].T)


@dataclass(frozen=True, eq=False)
class Statuses(Adapted):
    """One classifier for each horizon, fitted with inverse probability of censoring weights."""

    times: tuple[float, ...]
    nearest: Ints  # For each output, the next horizon.
    powers: Floats  # The cohort's cumulative hazard by then, as a share of that by the horizon.

    @classmethod
    def problems(cls, state: Prepared, model: Any) -> Problems:
        outcome = _outcome(state)
        statuses = zip(outcome.horizons, outcome.perfect.T, outcome.known.T, strict=False)
        for _, happened, weights in statuses:
            status = Classes(happened.astype(np.int64), ("no", "yes"), weights)
            yield replace(state, outcome=status).take(weights > 0), status[weights > 0].readout()

    @classmethod
    def of(cls, parts: tuple[Any, ...], state: Prepared, setting: Setting) -> Self:
        outcome = _outcome(state)
        order = np.argsort(outcome.horizons)
        nearest = order[np.searchsorted(np.sort(outcome.horizons), outcome.times)]
        hazards = -np.log1p(-outcome.typical.clip(max=1 - CLIP))
        powers = ratio(hazards, hazards[nearest])
        if setting.is_fixed:  # It is the risk by the first horizon, and says nothing of others.
            powers = np.append(1, np.full(len(powers) - 1, np.nan))
        return cls(parts, outcome.times, nearest, powers)

    def predict_risks(self, rows: Floats) -> Floats:
        given = np.column_stack([part.outputs(rows.copy())[:, 1] for part in self.parts])
        risks = given[:, self.nearest]
        risks = np.where(self.powers == 1, risks, 1 - (1 - risks) ** self.powers)
        return rising(np.where(np.isnan(self.powers), np.nan, risks), self.times)


@dataclass(frozen=True, eq=False)
class Typical(Adapted):
    """The baseline, which predicts the training rows' overall risk, or their mean, for everyone."""

    risks: Floats  # For a continuous outcome, the mean.

    @classmethod
    def problems(cls, state: Prepared, model: Any) -> Problems:
        return iter(())

    @classmethod
    def of(cls, parts: tuple[Any, ...], state: Prepared, setting: Setting) -> Self:
        return cls(parts, state.outcome.typical)

    def predict(self, rows: Floats) -> Floats:
        return np.tile(self.risks, (len(rows), 1))

    predict_risks = predict
    feature_importances_ = coef_ = None

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Restore a saved model. In format 2, a continuous outcome's baseline held `mean`."""
        vars(self).update({"parts": (), "risks": fields["mean"]} if "mean" in fields else fields)


@dataclass(frozen=True, eq=False)
class LogRates(Means):
    """Reads a Poisson regressor's predicted rates as log hazard ratios."""

    def outputs(self, model: Any, rows: Floats, options: Mapping[str, Any]) -> Floats:
        return np.asarray(np.log(super().outputs(model, rows, options).clip(min=CLIP)))


@dataclass(frozen=True, eq=False)
class Curves(Means):
    """Converts scikit-survival's survival functions to log cumulative hazards at given times."""

    edges: Floats

    def outputs(self, model: Any, rows: Floats, options: Mapping[str, Any]) -> Floats:
        free = [
            np.append(1, curve.a * curve.y + curve.b)[curve.x.searchsorted(self.edges, "right")]
            for curve in model.predict_survival_function(rows)
        ]
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(-np.log(np.clip(free, CLIP, 1))))


def cumulative_incidence(log_hazards: list[Floats]) -> Floats:
    """Return the first cause's risk by each time, from every cause's log cumulative hazards."""
    each = [np.exp(own.clip(max=50)) for own in log_hazards]
    if len(each) == 1:
        return np.asarray(-np.expm1(-each[0]))
    # Within an interval, the causes' hazards are taken to keep their proportion.
    own, both = (np.diff(total, axis=1, prepend=0) for total in (each[0], sum(each)))
    leaving = np.exp(both - sum(each)) * -np.expm1(-both)
    return np.asarray((leaving * ratio(own, both)).cumsum(axis=1))


def adapter_of(setting: Setting, model: Any) -> type[Adapted]:
    """Return the class that builds a survival model from this estimator.

    A user's classifier predicts the status at each horizon. Any other class of theirs is taken for
    a hazard model.
    """
    if setting.entry.adapter != "own":
        return ADAPTERS.get(setting.entry.adapter) or resolve_name(setting.entry.adapter)
    if hasattr(model, "predict_proba") or hasattr(model, "decision_function"):
        return Statuses
    return Hazards


def _outcome(state: Prepared) -> TimeToEvent:
    return cast(TimeToEvent, state.outcome)


def _risk_sets(outcome: TimeToEvent, cause: int) -> RiskSets:
    return RiskSets(outcome.follow_up, outcome.status == cause, outcome.shares)


def _edges(outcome: TimeToEvent, always: bool = False) -> Floats:
    """Return the times at which cumulative hazards are evaluated.

    These are the outputs' times. With competing events, or `always`, quantiles of the event times
    are added, because the risk is then summed over intervals.
    """
    ended = outcome.follow_up[(outcome.status != CENSORED) & (outcome.y[:, 0] < max(outcome.times))]
    if not len(ended) or not (always or COMPETING in outcome.causes):
        return np.unique(outcome.times)
    shares = np.linspace(0, 1, _INTERVALS)
    return np.union1d(outcome.times, np.quantile(ended, shares, method="inverted_cdf"))


def _leaves(forest: Any, rows: Floats) -> tuple[Any, int]:
    """Return each row's leaf in each tree, and the forest's total number of nodes.

    Nodes are numbered through all trees, so that each leaf has a number of its own.
    """
    trees, rows32 = [tree.tree_ for tree in forest.estimators_], rows.astype(np.float32)
    starts = np.cumsum([0, *(tree.node_count for tree in trees)], dtype=np.int32)
    leaves = np.array([tree.apply(rows32) for tree in trees], dtype=np.int32).T
    return leaves + starts[:-1], int(starts[-1])


ADAPTERS: dict[str, type[Adapted]] = {
    "hazards": Hazards, "rates": Rates, "leaves": Leaves, "statuses": Statuses, "typical": Typical,
    "subdistribution": Subdistribution,
}  # fmt: skip
