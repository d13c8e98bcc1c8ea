"""Updates an exported model to a new cohort, with a new intercept or baseline and a new slope.

All fits are by plain maximum likelihood, on the scale on which the outcome's regression is linear.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Floats, Ints
from bench.errors import UnusableFit
from bench.metrics import BINARY, CLIP, CONTINUOUS, MULTICLASS, TIME_TO_EVENT
from bench.metrics.censoring import CENSORED, COMPETING
from bench.metrics.fine_gray import subdistribution_sets
from bench.metrics.logistic import MAX_ITERATIONS, expit, fit_logistic, logit
from bench.outcomes import Outcome, TimeToEvent
from bench.outcomes.time_to_event import rising
from bench.steps.preparation import Prepared
from bench.steps.regression import Linear, Logistic, Separation, sandwich
from bench.steps.setting import Setting
from bench.steps.survival import Adapted

_NO_HAZARD = -50.0  # The log cumulative hazard at a time before the first event.
_MIN_INFORMATION = 1e-8  # For each patient. Less means that the likelihood has no maximum.
_SEPARATED = "the predictions separate the outcomes perfectly, so the slope would be infinite"


class Scale(NamedTuple):
    """The transform of a prediction on which an update is a straight line, and its inverse."""

    of: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]


SCALES = {
    "logit": Scale(logit, expit),
    "log": Scale(lambda p: np.log(p.clip(min=CLIP)), np.exp),
    "cloglog": Scale(
        lambda p: np.log(-np.log1p(-p.clip(CLIP, 1 - CLIP))),
        lambda x: -np.expm1(-np.exp(x.clip(max=50))),
    ),
    "identity": Scale(np.asarray, np.asarray),
}


@dataclass(frozen=True)
class Update:
    """A straight line from a model's predictions to updated ones, on one of the `SCALES`.

    There is one intercept for two classes or a value, and otherwise one for each class or time.
    """

    scale: str
    intercepts: tuple[float, ...]
    slope: float = 1.0
    slope_error: float | None = None  # Its standard error. None if it was not estimated.
    has_slope: bool = False  # Whether the slope was estimated.


def learn_update(
    outcome: Outcome, outputs: Floats, with_slope: bool, groups: Ints | None = None
) -> Update:
    """Estimate new intercepts, and a slope if asked, from a model's predictions for these rows.

    Raises `UnusableFit` if the likelihood has no maximum.
    """
    if with_slope and not np.ptp(outputs[:, outcome.free], axis=0).any():
        raise UnusableFit("every patient has the same prediction, so there is no slope")
    update = _LEARNERS[outcome.kind](outcome, outputs, with_slope, groups)
    return replace(update, has_slope=with_slope)


def apply_update(update: Update, outputs: Floats, times: Sequence[float] = ()) -> Floats:
    """Return the updated predictions, as rows by outputs."""
    scale, is_binary = SCALES[update.scale], update.scale == "logit"
    given = outputs[:, 1:] if is_binary else outputs
    updated = scale.inverse(np.add(update.intercepts, update.slope * scale.of(given)))
    if is_binary:
        return np.hstack([1 - updated, updated])
    if update.scale == "log":
        return np.asarray(updated / updated.sum(axis=1, keepdims=True))
    return rising(updated, times) if times else updated


def _of_two_classes(
    outcome: Outcome, outputs: Floats, with_slope: bool, groups: Ints | None
) -> Update:
    logits, y = logit(outputs[:, 1:]), outcome.y
    if not with_slope:
        ones = np.ones_like(logits)
        found = fit_logistic(ones, y.astype(float), logits[:, 0], outcome.shares)
        return Update("logit", (float(found[0]),))
    try:
        line = Logistic().fit(logits, y, outcome.shares)
    except Separation:
        raise UnusableFit(_SEPARATED) from None
    return _line("logit", line.coefficients, line.covariance(logits, y, groups, outcome.weights))


def _of_values(outcome: Outcome, outputs: Floats, with_slope: bool, groups: Ints | None) -> Update:
    if not with_slope:
        shift = np.average(outcome.y - outputs[:, 0], weights=outcome.shares)
        return Update("identity", (float(shift),))
    line = Linear().fit(outputs, outcome.y, outcome.shares)
    covariance = line.covariance(outputs, outcome.y, groups, outcome.weights)
    return _line("identity", line.coefficients, covariance)


def _line(scale: str, coefficients: NDArray[np.floating], covariance: Floats) -> Update:
    intercept, slope = coefficients.tolist()
    return Update(scale, (intercept,), slope, float(np.sqrt(covariance[1, 1])))


def _of_several_classes(
    outcome: Outcome, outputs: Floats, with_slope: bool, groups: Ints | None
) -> Update:
    """Fit a multinomial regression, with one slope and an intercept for each later class."""
    logs, happened, weights = SCALES["log"].of(outputs), outcome.perfect, outcome.shares
    if not happened.any(axis=0).all():
        raise UnusableFit("a class has no patient, so its intercept would be infinite")
    rows, classes = logs.shape
    terms = np.broadcast_to(np.eye(classes)[:, 1:], (rows, classes, classes - 1))
    terms = np.dstack([terms, logs]) if with_slope else terms  # Rows by classes by coefficients.
    found = np.zeros(terms.shape[2])

    def log_probabilities(coefficients: Floats) -> Floats:
        scores = terms @ coefficients + (0 if with_slope else logs)
        return np.asarray(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))

    def loss(coefficients: Floats) -> float:
        return float(-weights @ (happened * log_probabilities(coefficients)).sum(axis=1))

    for _ in range(MAX_ITERATIONS):
        fitted = np.exp(log_probabilities(found))
        centred = terms - np.einsum("rk,rkc->rc", fitted, terms)[:, None]
        information = np.tensordot(
            centred * (weights[:, None] * fitted)[..., None], centred, ((0, 1),) * 2
        )
        if np.linalg.eigvalsh(information)[0] < _MIN_INFORMATION * rows and with_slope:
            raise UnusableFit(_SEPARATED)
        scores = np.einsum("r,rk,rkc->rc", weights, happened, centred)
        step = np.linalg.solve(information + CLIP * np.eye(len(found)), scores.sum(axis=0))
        while np.abs(step).max() > 1e-4 and not loss(found + step) <= loss(found):
            step /= 2
        found = found + step
        if np.abs(step).max() < 1e-8:
            break
    intercepts = (0.0, *found[: classes - 1].tolist())
    if not with_slope:
        return Update("log", intercepts)
    covariance = np.linalg.inv(information)
    if groups is not None or outcome.weights is not None:
        covariance = sandwich(scores @ covariance, groups)
    return Update("log", intercepts, float(found[-1]), float(np.sqrt(covariance[-1, -1])))


def _of_hazards(outcome: Outcome, outputs: Floats, with_slope: bool, groups: Ints | None) -> Update:
    """Fit a Cox model of the predicted log cumulative hazard, and a baseline for each time.

    The slope is that of the risk by the longest horizon, with follow-up cut there. Under competing
    events the model is Fine and Gray's, as the prediction is a cumulative incidence.
    """
    outcome = cast(TimeToEvent, outcome)
    scores = SCALES["cloglog"].of(outputs)  # NaN at a time that the model does not predict.
    last = int(np.where(np.isnan(scores[0]), 0, outcome.times).argmax())
    status = np.where(outcome.follow_up <= outcome.times[last], outcome.status, CENSORED)
    sets = subdistribution_sets(outcome.follow_up, status, outcome.shares)
    slope, error = 1.0, None
    if with_slope:
        column = scores[:, [last]] - scores[:, last].mean()
        slope = sets.fit(column).item()
        information = sets.information(column, slope * column[:, 0]).item()
        if information < _MIN_INFORMATION * len(column):
            raise UnusableFit(_SEPARATED)
        error = information**-0.5
        if groups is not None or outcome.weights is not None or COMPETING in outcome.causes:
            error = sandwich(sets.influences(column, slope * column[:, 0]), groups).item() ** 0.5
    intercepts = (
        np.nan if np.isnan(own[0]) else sets.baseline(slope * own, np.array([time])).item()
        for own, time in zip(scores.T, outcome.times, strict=True)
    )
    return Update("cloglog", tuple(np.maximum([*intercepts], _NO_HAZARD).tolist()), slope, error)


_LEARNERS: dict[str, Callable[[Outcome, Floats, bool, Ints | None], Update]] = {
    BINARY: _of_two_classes,
    MULTICLASS: _of_several_classes,
    TIME_TO_EVENT: _of_hazards,
    CONTINUOUS: _of_values,
}


class Settings:
    """The keys of a suite's exported model that its fits depend on."""

    def __init__(self, update: str | None = None, horizons: Sequence[float] = ()) -> None:
        self.update, self.horizons = update, horizons


@dataclass(frozen=True, eq=False)
class Exported(Adapted):
    """An exported model in a suite, as it is or with an update that is learnt on training rows.

    It reads the model's predictions, which are columns of the table: the positive class's
    probability, each class's, the value, or the risk by each of the model's horizons.
    """

    width: int  # The outcome's number of outputs.
    times: tuple[float, ...]
    horizons: tuple[float, ...]  # The model's.
    update: Update | None = None

    feature_importances_ = coef_ = None

    @classmethod
    def problems(cls, state: Prepared, model: Any) -> Any:
        return iter(())

    @classmethod
    def of(cls, parts: tuple[Any, ...], state: Prepared, setting: Setting) -> Self:
        outcome, settings = state.outcome, Settings(**setting.params)
        shape = len(outcome.outputs), outcome.times, tuple(settings.horizons)
        if not settings.update:
            return cls(parts, *shape)
        given = cls(parts, *shape).predict(state.rows)
        return cls(parts, *shape, learn_update(outcome, given, settings.update == "slope"))

    def predict(self, rows: Floats) -> Floats:
        if self.times:  # Any other time gets NaN, and so no metrics.
            by_time = dict(zip(self.horizons, rows.T, strict=True))
            unknown = np.full(len(rows), np.nan)
            rows = np.column_stack([by_time.get(time, unknown) for time in self.times])
        elif rows.shape[1] < self.width:
            rows = np.hstack([1 - rows, rows])
        return apply_update(self.update, rows, self.times) if self.update else rows

    predict_proba = predict_risks = predict
