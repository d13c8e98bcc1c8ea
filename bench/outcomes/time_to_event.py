"""A censored time to an event. A prediction holds the event's risk by each of several times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.errors import UnusableFit
from bench.metrics import LATER, TIME_TO_EVENT, Metric, metrics_of
from bench.metrics.censoring import CENSORED, COMPETING, EVENT, Censoring
from bench.metrics.horizons import at_output
from bench.outcomes.classes import Classes
from bench.outcomes.outcome import Capabilities, Outcome
from bench.sample_size import SampleSize, for_time_to_event

_STEPS = 10  # Time points up to the last horizon, for the integrated Brier score and the AUC.
_LOST = 2
_NEEDS = {**dict.fromkeys(("resampler", "calls"), "classes"), "threshold": "two classes"}


@dataclass(frozen=True, eq=False, kw_only=True)
class TimeToEvent(Outcome):
    """A censored time to an event, possibly with competing events.

    `y` has two columns: each row's follow-up time, and its status (censored, the event, or a
    competing event).
    """

    horizons: tuple[float, ...]  # Configs are ranked at the first. `times` has these, then a grid.
    labels: tuple[str, ...]  # Of the statuses.
    many_lost: bool = False  # Whether those lost before the first horizon are a stratum.

    task, regression = "survival", "logistic"
    unvaried = "one status at the horizon"

    @classmethod
    def of(
        cls,
        follow_up: Floats,
        status: Ints,
        horizons: Sequence[float],
        labels: Sequence[str],
        weights: Floats | None = None,
    ) -> "TimeToEvent":
        given = tuple(map(float, horizons))
        steps = (float(f"{max(given) * k / _STEPS:.12g}") for k in range(1, _STEPS))
        times = tuple(dict.fromkeys([*given, *steps]))
        y, names = np.column_stack([follow_up, status]).astype(float), map(_text, times)
        apart = cls(y, (*names,), weights, times=times, horizons=given, labels=(*labels,))
        apart = replace(apart, many_lost=True)
        # Every fold needs patients who reach the horizon, which many lost ones could crowd out.
        free, _, lost = np.bincount(apart.strata, minlength=3)
        return replace(apart, many_lost=bool(lost > free))

    @property
    def follow_up(self) -> Floats:
        return self.y[:, 0]

    @property
    def status(self) -> Floats:
        return self.y[:, 1]

    @property
    def causes(self) -> list[int]:
        """Return the statuses, other than censoring, that occur in these rows."""
        return [cause for cause in (EVENT, COMPETING) if (self.status == cause).any()]

    @property
    def has_competing_events(self) -> bool:
        return len(self.labels) > COMPETING

    @property
    def kind(self) -> str:
        return TIME_TO_EVENT

    @property
    def key(self) -> str:
        return digest(super().key, self.times, self.horizons, self.many_lost)

    @property
    def varies(self) -> bool:
        return bool(0 < self._happened(self.times[0]).sum() < self._known(self.times[0]).sum())

    @property
    def why_unusable(self) -> str:
        last = self.follow_up.max(initial=0)
        for horizon in self.horizons:
            if horizon > last:
                return f"follow-up ends at {_text(last)}, before the horizon of {_text(horizon)}"
            if not self._happened(horizon).any():
                return f"no one has the event by the horizon of {_text(horizon)}"
        return ""

    def _metrics(self) -> dict[str, Metric]:
        return _metrics_at(self.times, len(self.horizons))

    def can_score(self, metric: str) -> bool:
        return not np.isnan(self.metrics[metric].score(self.sample(self.perfect[None]))).any()

    @property
    def capabilities(self) -> Capabilities:
        competing = len(self.labels) > 2
        return Capabilities(predicts_risk=True, has_horizon=True, has_competing_events=competing)

    @property
    def strata(self) -> Ints:
        lost = ~self._known(self.times[0]) & self.many_lost
        return np.asarray(self._happened(self.times[0]) + _LOST * lost, np.int64)

    def stratum_name(self, stratum: int) -> str:
        names = ("the group without the event by", "the group with the event by", "those lost by")
        return f"{names[stratum]} {self.outputs[0]}"

    @property
    def groupings(self) -> list[Outcome]:
        ways = {f"event by {_text(time)}": self._happened(time) for time in self.horizons}
        ways |= {"event": self.status == EVENT, "event of any kind": self.status != CENSORED}
        return [Classes(rows.astype(np.int64), (f"no {n}", n)) for n, rows in ways.items()]

    @property
    def free(self) -> slice:
        return slice(0, 1)

    @property
    def reported_outputs(self) -> tuple[str, ...]:
        return self.outputs[: len(self.horizons)]

    @property
    def explained(self) -> int:
        return EVENT

    @property
    def perfect(self) -> Floats:
        return np.column_stack([self._happened(time) for time in self.times]).astype(float)

    @property
    def known(self) -> Floats:
        return np.hstack([*map(self._censoring.weights, self.times)])

    @property
    def response(self) -> Floats:
        return self._censoring.log_rank_scores()

    @property
    def for_imputation(self) -> Floats:
        """Return each cause's event indicator and Nelson-Aalen cumulative hazard at exit.

        These are White and Royston's (2009) predictors, once for each cause.
        """
        columns = []
        for cause in self.causes:
            happened = self.status == cause
            alone = replace(self, y=np.column_stack([self.follow_up, happened]))
            columns += [happened, happened - alone.response]
        return np.column_stack(columns) if columns else self.y[:, :0]

    def refuses(self, axis: str) -> str:
        return _NEEDS.get(axis, "")

    def _readout(self) -> "Risks":
        return Risks(self.times, self.horizons)

    def sample_size(self, parameters: int, auc: float | None) -> SampleSize:
        follow_up = float(self.follow_up.mean())
        rate = float((self.status == EVENT).mean()) / follow_up * (1 - 1e-12)
        return for_time_to_event(parameters, rate, self.times[0], follow_up)

    def summary(self) -> str:
        counts = [f'{n:,} "{name}"' for n, name in zip(self._counts, self.labels, strict=True)]
        roles = ["censored", "events", "competing events"]
        each = [f"{count} ({role})" for count, role in zip(counts, roles, strict=False)]
        risk = self.typical[0]
        return f"{', '.join([*each[1:], each[0]])}. Risk by {self.outputs[0]}: {risk:.1%}"

    def dataset_columns(self) -> dict[str, Any]:
        statuses = {"classes": list(self.labels), "class_counts": self._counts}
        return super().dataset_columns() | statuses | {"horizons": list(self.horizons)}

    def row_columns(
        self, outputs: Floats | None = None, predicted: Ints | None = None
    ) -> dict[str, Any]:
        columns: dict[str, Any] = {"actual": self.status.astype(np.int16)}
        if outputs is None:
            return columns | {"follow_up": self.follow_up}
        later = {"probabilities": outputs[:, :n]} if (n := len(self.horizons)) > 1 else {}
        return columns | {"probability": outputs[:, 0], **later}

    def _happened(self, time: float) -> Any:
        return (self.status == EVENT) & (self.follow_up <= time)

    def _known(self, time: float) -> Any:
        return (self.status != CENSORED) | (self.follow_up >= time)

    @property
    def _censoring(self) -> Censoring:
        return Censoring(self.y, self.shares[:, None])

    @property
    def _counts(self) -> list[int]:
        return list(np.bincount(self.status.astype(int), minlength=len(self.labels)).tolist())


@dataclass(frozen=True, eq=False)
class Risks:
    """Reads a survival model's predictions: the event's risk by each of `times`."""

    times: tuple[float, ...]
    horizons: tuple[float, ...]

    @property
    def free(self) -> slice:
        return slice(0, 1)

    def encode(self, y: Floats) -> Any:
        """Return the structured array that scikit-survival's estimators take.

        Any competing events get a third field. A model of one cause is given none.
        """
        fields = {"event": y[:, 1] == EVENT, "time": y[:, 0].astype(float)}
        if (competed := y[:, 1] == COMPETING).any():
            fields["competing"] = competed
        encoded = np.empty(len(y), [(name, values.dtype) for name, values in fields.items()])
        for name, values in fields.items():
            encoded[name] = values
        return encoded

    def outputs(self, model: Any, rows: Floats, options: Mapping[str, Any]) -> Floats:
        risks: Floats = model.predict_risks(rows) if len(rows) else np.zeros((0, len(self.times)))
        if np.isnan(risks[:, 0]).any():
            raise UnusableFit("the model predicted NaN risks")
        return risks.clip(0, 1)

    def ranks(self, model: Any, rows: Floats, outputs: Floats) -> None:
        return None


def rising(risks: Floats, times: Sequence[float]) -> Floats:
    """Return the risks, adjusted so that they never fall with time.

    The risk by the first horizon, `times[0]`, is never changed.
    """
    order, found = np.argsort(times), np.empty_like(risks)
    capped = np.where(np.less(times, times[0]), np.minimum(risks, risks[:, :1]), risks)
    found[:, order] = np.fmax.accumulate(capped[:, order], axis=1)
    return np.where(np.isnan(risks), np.nan, found)


@lru_cache(maxsize=16)
def _metrics_at(times: tuple[float, ...], horizons: int) -> dict[str, Metric]:
    """Return the metrics of a time to event by name, such as "roc_auc" and "roc_auc@365".

    The first `horizons` of the times get every metric, and the others only the AUC. A name has no
    suffix for the first time.
    """
    found = metrics_of(TIME_TO_EVENT)
    for output, time in list(enumerate(times))[1:]:
        for metric in at_output(output)[: None if output < horizons else 1]:
            name = f"{metric.name}{LATER}{_text(time)}"
            found[name] = replace(metric, name=name)

    def horizon(output: int | None) -> float | None:
        return None if output is None else times[output] if output >= 0 else max(times)

    return {name: replace(m, horizon=horizon(m.output)) for name, m in found.items()}


def _text(time: float) -> str:
    return f"{time:.12g}"
