"""Tune hyperparameters: choose the candidate with the best mean score over the inner folds."""

from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.decide.inner import FoldFailed, InnerPredictions
from bench.fingerprint import fingerprint
from bench.memo import Memo, RemoteCall
from bench.metrics import Metric, Sample
from bench.plan.configs import Member
from bench.steps.code import library_version
from bench.steps.setting import Pipeline

_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Tuning:
    """The result of tuning one model: each candidate's cross-validated score, and the best one."""

    member: Member
    position: int = 0
    scores: tuple[float | None, ...] = ()  # None for a candidate with a failed inner fit.
    seconds: float = 0.0
    lost: tuple[str, ...] = ()  # The reason for each failed candidate.

    @property
    def pipeline(self) -> Pipeline:
        return self.member.candidates[self.position]

    @property
    def score(self) -> float | None:
        return self.scores[self.position] if self.scores else None


def tune(inner: InnerPredictions, member: Member, metric: Metric) -> Tuning:
    """Choose a model's best candidate. The choice is cached, so a second run skips the scoring."""
    candidates = [(one.family, one.model.size) for one in map(inner.for_tuning, member.candidates)]
    key = digest(fingerprint(__name__), metric.key, inner.key, candidates)
    choose = partial(_choose, inner, member, metric)
    return Tuning(member, **inner.store.memo(key, choose, lambda found: not found["lost"]))


def _choose(inner: InnerPredictions, member: Member, metric: Metric) -> dict[str, Any]:
    outputs, lost = {}, []
    seconds: dict[str, float] = {}
    for position, candidate in enumerate(member.candidates):
        try:
            outputs[position], spent = inner.by_fold(candidate, to_rank=metric.reads == "ranks")
        except FoldFailed as failure:
            lost.append(str(failure))
            continue
        seconds[candidate.family] = max(spent, seconds.get(candidate.family, 0.0))
    if not outputs:
        raise FoldFailed(lost[0])
    # As in scikit-learn, a class that a candidate never predicts has a precision of 0.
    samples = [
        outcome.sample(np.stack([each[fold] for each in outputs.values()]), uncalled=0)
        for fold, outcome in enumerate(inner.fold_outcomes)
        if outcome.can_score(metric.name)
    ]
    if not samples:
        raise FoldFailed(
            f"each inner fold holds only {inner.inputs.outcome.unvaried}, so {metric.name} "
            "cannot be computed for tuning. Choose another metric, or set inner_folds"
        )
    # An undefined value counts as 0, as in scikit-learn, unless that could be the best.
    undefined = np.inf if metric.sign < 0 else -np.inf if metric.lowest is None else 0
    values = np.hstack([metric.score(each) for each in samples])
    means = np.nan_to_num(values, nan=undefined).mean(axis=1)
    scores = {k: mean for k, mean in zip(outputs, means.tolist(), strict=True) if isfinite(mean)}
    if not scores:
        raise FoldFailed(
            f"{member.name} cannot be tuned, as {metric.name} is undefined for each of its "
            "candidates in some inner fold. Choose another metric"
        )
    return {
        "position": list(outputs)[_best(metric, means, samples, inner)],
        "scores": tuple(scores.get(position) for position in range(len(member.candidates))),
        "seconds": sum(seconds.values()),
        "lost": tuple(lost),
    }


def _best(metric: Metric, means: Floats, samples: list[Sample], inner: InnerPredictions) -> int:
    """Return the position of the best mean score. Near ties are settled as in `GridSearchCV`."""
    merits, outcome = metric.sign * means, inner.inputs.outcome
    close = np.flatnonzero(merits >= merits.max() - _ROUNDING)
    if len(close) == 1 or not metric.sklearn or len(outcome.outputs[outcome.free]) > 1:
        return int(merits.argmax())
    # GridSearchCV settles such a tie by rounding error, so its arithmetic must settle it here.
    score = partial(_as_scikit_learn, metric.sklearn, memo=inner.store.memo)
    exact = [np.mean([score(s.actual, s.outputs[one, :, -1]) for s in samples]) for one in close]
    return int(close[np.argmax(exact)])


def _as_scikit_learn(metric: str, labels: Ints, scores: Floats, memo: Memo) -> float:
    # The result depends on nothing but the order of the labels, and on which scores tie.
    order = np.lexsort((labels, scores))
    ties = np.diff(scores[order]) == 0
    key = digest(metric, labels[order], ties, library_version("sklearn"))
    return memo(key, RemoteCall(partial(_library_score, metric, labels, scores)))


def _library_score(metric: str, labels: Ints, scores: Floats) -> float:
    from sklearn import config_context, metrics

    with config_context(skip_parameter_validation=True):
        return float(getattr(metrics, metric)(labels, scores))
