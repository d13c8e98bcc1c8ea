"""Choosing a member's parameters: the best mean over the inner parts, and the first of a tie."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.decide.evidence import FoldFailed, InnerView
from bench.fingerprint import fingerprint, library_version
from bench.memo import Errand, Memo
from bench.metrics import METRICS, Sample, is_defined
from bench.plan.configs import Member
from bench.steps.setting import Pipeline

_ROUNDING = 1e-12


class _Verdict(NamedTuple):
    position: int
    scores: tuple[float | None, ...]
    seconds: float
    lost: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Pick:
    member: Member
    position: int = 0
    scores: tuple[float | None, ...] = ()  # None for a candidate with a failed inner fit.
    seconds: float = 0.0
    lost: tuple[str, ...] = ()  # Why those failed.

    @property
    def pipeline(self) -> Pipeline:
        return self.member.candidates[self.position]

    @property
    def score(self) -> float | None:
        return self.scores[self.position] if self.scores else None


def tune(view: InnerView, member: Member, metric: str) -> Pick:
    """Remembered, so that a second run reads no losing candidate, unless a fit failed."""
    pieces = [(piece.split.key, piece.block) for piece in view.part.inner]
    candidates = [(candidate.family, candidate.model.size) for candidate in member.candidates]
    key = digest(fingerprint(__name__), metric, view.inputs.key, pieces, candidates)
    verdict = view.store.memo(key, partial(_judge, view, member, metric), lambda v: not v.lost)
    return Pick(member, *verdict)


def _judge(view: InnerView, member: Member, metric: str) -> _Verdict:
    outputs, lost = {}, []
    seconds: dict[str, float] = {}
    for position, candidate in enumerate(member.candidates):
        try:
            pieces = view.by_piece(candidate)
        except FoldFailed as failure:
            lost.append(str(failure))
            continue
        outputs[position] = [_scored(metric, *piece[:2]) for piece in pieces]
        spent = sum(piece[2] for piece in pieces)
        seconds[candidate.family] = max(spent, seconds.get(candidate.family, 0.0))
    if not outputs:
        raise FoldFailed(lost[0])
    usable = [
        (piece, labels)
        for piece, labels in enumerate(view.piece_labels)
        if is_defined(metric, labels, view.inputs.classes)
    ]
    if not usable:
        raise FoldFailed(
            f"no inner part holds two classes, so {metric} cannot guide a decision. "
            "Choose another metric, or set inner_folds"
        )
    blocks = [
        (labels, np.stack([output[piece] for output in outputs.values()]))
        for piece, labels in usable
    ]
    # As in scikit-learn, a class that a candidate never calls has a precision of 0.
    samples = [Sample(*block, uncalled=0) for block in blocks]
    table = np.nan_to_num(np.hstack([METRICS[metric].score(each) for each in samples]))
    means = table.mean(axis=1)
    best = _best(metric, means, blocks, view.store.memo)
    scores = dict(zip(outputs, means.tolist(), strict=True))
    return _Verdict(
        position=list(outputs)[best],
        scores=tuple(scores.get(position) for position in range(len(member.candidates))),
        seconds=sum(seconds.values()),
        lost=tuple(lost),
    )


def _scored(metric: str, probabilities: Floats, margins: Floats | None) -> Floats:
    if margins is None or METRICS[metric].reads != "ranks":
        return probabilities
    return np.column_stack([-margins, margins])


def _best(metric: str, means: Floats, blocks: list[tuple[Ints, Floats]], memo: Memo) -> int:
    merits = METRICS[metric].sign * means
    close = np.flatnonzero(merits >= merits.max() - _ROUNDING)
    if len(close) == 1 or not METRICS[metric].sklearn or blocks[0][1].shape[-1] > 2:
        return int(merits.argmax())
    # GridSearchCV settles such a tie by rounding error, so its arithmetic must settle it here.
    exact = [
        np.mean([_as_scikit_learn(metric, y, block[one, :, 1], memo) for y, block in blocks])
        for one in close
    ]
    return int(close[np.argmax(exact)])


def _as_scikit_learn(metric: str, labels: Ints, scores: Floats, memo: Memo) -> float:
    # The result depends on nothing but the order of the labels, and on which scores tie.
    order = np.lexsort((labels, scores))
    ties = np.diff(scores[order]) == 0
    key = digest(metric, labels[order], ties, library_version("sklearn"))
    return memo(key, Errand(partial(_library_score, metric, labels, scores)))


def _library_score(metric: str, labels: Ints, scores: Floats) -> float:
    from sklearn import config_context, metrics

    with config_context(skip_parameter_validation=True):
        return float(getattr(metrics, METRICS[metric].sklearn)(labels, scores))
