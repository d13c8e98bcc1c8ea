"""Metrics of the risk by a horizon: those of two classes, under weights for censoring."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from bench.arrays import Floats
from bench.metrics import calibration, ranks, risks
from bench.metrics.censoring import COMPETING, EVENT
from bench.metrics.cox import RiskSets
from bench.metrics.metric import BINARY, TIME_TO_EVENT, Metric
from bench.metrics.sample import CLIP, Sample

_BINARY = {
    metric.name: metric
    for metric in (*ranks.METRICS, *risks.METRICS, *calibration.METRICS)
    if BINARY in metric.outcomes
}
_MOST_STEPS = 50
_FEW_TIMES, _MANY_TIES = 15, 10


@cache
def _status_at(output: int) -> Callable[[Sample], Sample]:
    """Return the function that gives a sample's status at one output's time, as two classes."""

    def status(sample: Sample) -> Sample:
        horizon, risk = sample.times[output], np.nan_to_num(sample.outputs[..., output])
        happened = (sample.actual[:, 0] <= horizon) & (sample.actual[:, 1] == EVENT)
        weights = sample.censoring.weights(horizon)
        return Sample(happened.astype(int), np.stack([1 - risk, risk], -1), weightings=weights)

    return status


def _if_defined(formula: Callable[[int, Sample], Floats], output: int, sample: Sample) -> Floats:
    """Return NaN where follow-up ends too soon, or a candidate has no risk for this time."""
    values = formula(output, sample) * sample.censoring.reaches(sample.times[output])
    gaps = np.isnan(sample.outputs[..., output]).any(axis=1, keepdims=True)
    return np.where(gaps, np.nan, values)


def _as_classes(name: str, output: int, sample: Sample) -> Floats:
    return _BINARY[name].formula(sample.kept(_status_at(output)))


def _influence(of_classes: Callable[[Sample], Floats], output: int, sample: Sample) -> Floats:
    plain = of_classes(sample.kept(_status_at(output)))
    return sample.censoring.influence(plain, sample.times[output])


def _brier_influence(status: Sample) -> Floats:
    return status.mean_influence((status.outputs[..., 1] - status.actual) ** 2)


def _oe_ratio(output: int, sample: Sample) -> Floats:
    status = sample.kept(_status_at(output))
    return status.mean(status.actual == 1) / sample.mean(sample.outputs[..., output])


def _slopes(output: int, sample: Sample) -> Floats:
    return _recalibrations(output, sample)[0]


def _slope_influence(output: int, sample: Sample) -> Floats:
    return _recalibrations(output, sample, influences=True)[1]


def _recalibrations(output: int, sample: Sample, influences: bool = False) -> tuple[Floats, Floats]:
    """Return the slopes on the complementary log-log of the risk, and the rows' influences.

    They are Cox's (McLernon et al. 2023). With competing events, or so many ties that Cox's would
    be too low, they are from pseudo-observations (van Geloven et al. 2022).
    """
    status, horizon = sample.kept(_status_at(output)), sample.times[output]
    slopes = np.full((len(sample.outputs), sample.weights.shape[1]), np.nan)
    moves = np.zeros(sample.outputs.shape[:2])
    scores = np.log(-np.log1p(-status.outputs[..., 1].clip(CLIP, 1 - CLIP)))
    times = len(np.unique(sample.actual[status.actual == 1, 0]))
    is_coarse = times < min(_FEW_TIMES, status.actual.sum() / _MANY_TIES)
    varying = np.flatnonzero(sample.varies(scores))
    for k, weights in enumerate(sample.weights.T if np.ptp(status.actual) else ()):
        if is_coarse or (sample.actual[:, 1] == COMPETING).any():
            alone = replace(sample, weightings=weights[:, None], row_weights=None)
            fit = partial(_pseudo_slope, _pseudo_observations(output, alone), weights)
        else:
            time = np.minimum(sample.actual[:, 0], horizon)
            fit = partial(_cox_slope, RiskSets(time, status.actual == 1, weights), influences)
        for candidate in varying:
            slopes[candidate, k], moves[candidate] = fit(scores[candidate])
    return slopes, moves


def _cox_slope(sets: RiskSets, influences: bool, x: Floats) -> tuple[float, Floats]:
    columns = (x - x.mean())[:, None]
    (slope,) = sets.fit(columns)
    return slope, sets.influences(columns, slope * columns[:, 0])[:, 0] if influences else 0 * x


def _pseudo_observations(output: int, sample: Sample) -> Floats:
    status, weights = sample.kept(_status_at(output)), sample.weights[:, 0]
    moves = _influence(lambda s: s.mean_influence(s.actual[None] == 1), output, sample)[0]
    return np.asarray(status.mean(status.actual == 1) + moves * weights.sum() / (weights + CLIP))


def _pseudo_slope(observed: Floats, weights: Floats, x: Floats) -> tuple[float, Floats]:
    """Fit by least squares, with Gauss and Newton's method."""
    columns, mean = np.column_stack([x - x.mean(), np.ones(len(x))]), weights @ observed
    found = np.array([0, np.log(-np.log1p(-np.clip(mean / weights.sum(), CLIP, 1 - CLIP)))])
    for _ in range(_MOST_STEPS):
        hazards = np.exp(np.minimum(columns @ found, 5))
        slopes = columns * (hazards * np.exp(-hazards))[:, None]
        scores = slopes * (weights * (observed + np.expm1(-hazards)))[:, None]
        moves = scores @ np.linalg.pinv((slopes.T * weights) @ slopes)
        step = moves.sum(axis=0)
        found += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            return found[0], moves[:, 0]
    return np.nan, moves[:, 0]


def _over_time(of_output: Callable[[int, Sample], Floats], sample: Sample) -> Floats:
    """Return the mean up to the last time, by the trapezoid rule. At time 0 no risk is wrong."""
    order = np.argsort(sample.times).tolist()
    each, times = [of_output(k, sample) for k in order], [0, *sorted(sample.times)]
    return np.asarray(np.trapezoid([0 * each[0], *each], times, axis=0) / times[-1])


def at_output(output: int) -> tuple[Metric, ...]:
    """Return the metrics of the risk by one output's time."""

    def record(name: str, formula: Callable[[int, Sample], Floats] | None = None) -> Metric:
        scored = partial(_if_defined, formula or partial(_as_classes, name), output)
        facts = {"outcomes": (TIME_TO_EVENT,), "sklearn": "", "influence_method": "sandwich"}
        return replace(_BINARY[name], formula=scored, output=output, **facts)  # type: ignore[arg-type]

    return (
        replace(record("roc_auc"), influence=partial(_influence, ranks.auc_influence, output)),
        replace(record("brier"), influence=partial(_influence, _brier_influence, output)),
        record("scaled_brier"),
        record("oe_ratio", _oe_ratio),
        replace(record("calibration_slope", _slopes), influence=partial(_slope_influence, output)),
        record("ici"),
    )


METRICS = (
    *at_output(0),
    Metric(
        "integrated_brier", "integrated Brier score",
        partial(_over_time, partial(_if_defined, partial(_as_classes, "brier"))), "values",
        "lowest", outcomes=(TIME_TO_EVENT,), short="Int. Brier", floor=3, output=-1,
        influence=partial(_over_time, partial(_influence, _brier_influence)),
    ),
)  # fmt: skip
