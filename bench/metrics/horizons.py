"""Metrics of the predicted risk of an event by a time horizon.

They are the metrics of a binary outcome, under inverse probability of censoring weights (IPCW).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from bench.arrays import Floats
from bench.metrics import calibration, ranks, risks
from bench.metrics.censoring import COMPETING
from bench.metrics.cox import RiskSets
from bench.metrics.metric import BINARY, TIME_TO_EVENT, Metric
from bench.metrics.sample import CLIP, Sample
from bench.metrics.survival_slope import SlopeFit, cox_slope, no_slope, pseudo_slope

_BINARY = {
    metric.name: metric
    for metric in (*ranks.METRICS, *risks.METRICS, *calibration.METRICS)
    if BINARY in metric.outcomes
}
_FEW_TIMES, _MANY_TIES = 15, 10


@cache
def _status_at(output: int) -> Callable[[Sample], Sample]:
    """Return a function that turns a survival sample into a binary one: event by a time, or not.

    The time is `sample.times[output]`, and the rows are weighted for censoring.
    """

    def status(sample: Sample) -> Sample:
        horizon, risk = sample.times[output], np.nan_to_num(sample.outputs[..., output])
        happened = sample.censoring.happened(horizon)
        weights = sample.censoring.weights(horizon)
        return Sample(happened.astype(int), np.stack([1 - risk, risk], -1), weightings=weights)

    return status


def _if_defined(formula: Callable[[int, Sample], Floats], output: int, sample: Sample) -> Floats:
    """Compute a metric at the time `sample.times[output]`.

    It is NaN where follow-up ends before then, or where a model predicts no risk for that time.
    """
    values = formula(output, sample) * sample.censoring.reaches(sample.times[output])
    missing = np.isnan(sample.outputs[..., output]).any(axis=1, keepdims=True)
    return np.where(missing, np.nan, values)


def _as_classes(name: str, output: int, sample: Sample) -> Floats:
    return _BINARY[name].formula(sample.kept(_status_at(output)))


def at_first_horizon(of_classes: Callable[[Sample], Floats], sample: Sample) -> Floats:
    """Apply the formula of a metric of two classes to the status at the first horizon."""
    return _if_defined(lambda output, each: of_classes(each.kept(_status_at(output))), 0, sample)


def _influence(of_classes: Callable[[Sample], Floats], output: int, sample: Sample) -> Floats:
    plain = of_classes(sample.kept(_status_at(output)))
    return sample.censoring.influence(plain, sample.times[output])


def _brier_influence(status: Sample) -> Floats:
    return status.mean_influence((status.outputs[..., 1] - status.actual) ** 2)


def _mean_risk(output: int, sample: Sample) -> Floats:
    return sample.mean(sample.outputs[..., output])


def _oe_ratio(output: int, sample: Sample) -> Floats:
    status = sample.kept(_status_at(output))
    return status.mean(status.actual == 1) / _mean_risk(output, sample)


def _information(output: int, sample: Sample) -> float:
    return ranks.class_information(sample.kept(_status_at(output)))


def _log_hazards(output: int, sample: Sample) -> Floats:
    """Return the complementary log-log of the risks."""
    risks = sample.kept(_status_at(output)).outputs[..., 1]
    return np.asarray(np.log(-np.log1p(-risks.clip(CLIP, 1 - CLIP))))


@cache
def _slope_fits_at(output: int) -> Callable[[Sample], list[list[SlopeFit]]]:
    """Return a function that fits the calibration slope of the risks by `sample.times[output]`.

    It gives a fit for each model and each weighting of the rows. The fit is a Cox regression
    (McLernon et al. 2023). With competing events, or so many tied times that Cox's slope would be
    too low, it uses pseudo-observations (van Geloven et al. 2022).
    """

    def fits(sample: Sample) -> list[list[SlopeFit]]:
        status, scores = sample.kept(_status_at(output)), _log_hazards(output, sample)
        found = [[no_slope(len(sample.actual))] * sample.weights.shape[1] for _ in scores]
        times = len(np.unique(sample.actual[status.actual == 1, 0]))
        is_coarse = times < min(_FEW_TIMES, status.actual.sum() / _MANY_TIES)
        varying = np.flatnonzero(sample.varies(scores))
        for k, weights in enumerate(sample.weights.T if np.ptp(status.actual) else ()):
            if is_coarse or (sample.actual[:, 1] == COMPETING).any():
                alone = replace(sample, weightings=weights[:, None], row_weights=None)
                fit = partial(pseudo_slope, _pseudo_observations(output, alone), weights)
            else:
                time = np.minimum(sample.actual[:, 0], sample.times[output])
                fit = partial(cox_slope, RiskSets(time, status.actual == 1, weights))
            for candidate in varying:
                found[candidate][k] = fit(scores[candidate])
        return found

    return fits


def _slopes(output: int, sample: Sample) -> Floats:
    return np.array([[fit.slope for fit in fits] for fits in sample.kept(_slope_fits_at(output))])


def _slope_influence(output: int, sample: Sample) -> Floats:
    return np.array([fits[0].influences() for fits in sample.kept(_slope_fits_at(output))])


def _slope_error(output: int, sample: Sample) -> tuple[Floats, Floats]:
    errors = [fits[0].model_error() for fits in sample.kept(_slope_fits_at(output))]
    return np.array(errors), sample.rows_carrying(_log_hazards(output, sample))


def _pseudo_observations(output: int, sample: Sample) -> Floats:
    status, weights = sample.kept(_status_at(output)), sample.weights[:, 0]
    moves = _influence(lambda s: s.mean_influence(s.actual[None] == 1), output, sample)[0]
    return np.asarray(status.mean(status.actual == 1) + moves * weights.sum() / (weights + CLIP))


def _over_time(of_output: Callable[[int, Sample], Floats], sample: Sample) -> Floats:
    """Average a metric from time 0, where it is 0, to the last time, by the trapezoid rule."""
    order = np.argsort(sample.times).tolist()
    each, times = [of_output(k, sample) for k in order], [0, *sorted(sample.times)]
    return np.asarray(np.trapezoid([0 * each[0], *each], times, axis=0) / times[-1])


def at_output(output: int) -> tuple[Metric, ...]:
    """Return the metrics of the risk by one time. `output` is its position in `Sample.times`."""

    def record(name: str, formula: Callable[[int, Sample], Floats] | None = None) -> Metric:
        scored = partial(_if_defined, formula or partial(_as_classes, name), output)
        facts = {"outcomes": (TIME_TO_EVENT,), "sklearn": "", "influence_method": "sandwich"}
        return replace(_BINARY[name], formula=scored, output=output, **facts)  # type: ignore[arg-type]

    return (
        replace(
            record("roc_auc"),
            influence=partial(_influence, ranks.auc_influence, output),
            information=partial(_information, output),
        ),
        replace(record("brier"), influence=partial(_influence, _brier_influence, output)),
        record("scaled_brier"),
        replace(record("oe_ratio", _oe_ratio), expected_events=partial(_mean_risk, output)),
        replace(
            record("calibration_slope", _slopes),
            influence=partial(_slope_influence, output),
            model_error=partial(_slope_error, output),
        ),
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
