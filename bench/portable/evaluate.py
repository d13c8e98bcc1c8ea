"""Compute a portable model's predictions, with NumPy alone."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from bench.arrays import Floats, Mask
from bench.data import table
from bench.decide.calibration import Calibrator
from bench.decide.predictor import clipped
from bench.errors import UnusableRows
from bench.outcomes.time_to_event import rising
from bench.portable.schema import Calibration, Curve, Document, Line, Member, Score, Tree
from bench.portable.terms import Rows
from bench.steps.survival import cumulative_incidence
from bench.steps.updating import SCALES


class Evaluator:
    """Predicts with a portable model."""

    def __init__(self, document: Document) -> None:
        self.document, self.floor = document, document.floor
        self.features = tuple(
            table.Feature(each.name, each.kind, each.levels if each.kind == "category" else ())
            for each in document.features
        )
        fills = [
            each.levels.index(each.fill) if isinstance(each.fill, str) else each.fill
            for each in document.features
        ]
        self._fills = np.array(fills, float)

    def predict(self, values: Floats) -> Floats:
        """Return the predictions for rows in the form of `Table.values`, as rows by outputs."""
        document, times = self.document, self.document.about.outcome.times
        rows = Rows(self.features, self._fills, values)
        terms = {term.name: rows.evaluate(term.value, term.name) for term in document.terms}
        outputs = np.zeros((len(values), len(document.about.outcome.outputs)))
        with np.errstate(all="ignore"):
            for member in document.members:
                scores = np.column_stack([_score(s, terms, len(values)) for s in member.scores])
                _refuse(np.isnan(scores), "a value is missing, and the model imputes none")
                outputs += member.weight * member.factor * _linked(member, scores, times)
            outputs = calibrated(outputs, document.calibration, times, self.floor)
        _refuse(~np.isfinite(outputs), "the prediction has no finite value")
        return outputs if document.about.outcome.kind == "continuous" else outputs.clip(0, 1)


def calibrated(
    outputs: Floats, steps: Sequence[Calibration], times: tuple[float, ...], floor: float | None
) -> Floats:
    """Apply steps of calibration in turn. Before and after each, no output is below `floor`."""
    outputs = clipped(outputs, floor)
    for step in steps:
        maps = tuple(partial(_mapped, each) for each in step.maps)
        is_continuous = outputs.shape[1] == 1
        outputs = maps[0](outputs) if is_continuous else Calibrator(maps, times)(outputs)
        outputs = clipped(outputs, floor)
    return outputs


def _mapped(to: Line | Curve, values: Floats) -> Floats:
    if isinstance(to, Curve):
        return np.asarray(np.interp(values, to.scores, to.risks))
    scale, inverse = SCALES[to.scale]
    return inverse(to.intercept + to.slope * scale(values.clip(*to.limits or (None, None))))


def _refuse(cells: Mask, reason: str) -> None:
    if cells.any():
        raise UnusableRows(f"in some rows, {reason}", cells.any(axis=1), reason)


def _score(score: Score, terms: Mapping[str, Floats], count: int) -> Floats:
    total, columns = np.zeros(count, np.float32 if score.float32 else float), list(terms.values())
    for tree in score.trees:
        total += _leaves(tree, columns, count).astype(total.dtype)
    found: Floats = score.intercept + score.scale * total.astype(float)
    for name, coefficient in score.coefficients.items():
        found += coefficient * terms[name]
    return found


def _leaves(tree: Tree, terms: Sequence[Floats], count: int) -> Floats:
    """Return the value of the leaf that each row reaches."""
    found, waiting = np.empty(count), [(0, np.arange(count))]
    while waiting:
        at, rows = waiting.pop()
        if not isinstance(node := tree[at], tuple):
            found[rows] = node
        elif len(rows):
            term, threshold, missing_left, left, right = node
            values = terms[term][rows]
            goes_left = ~(values > threshold) if missing_left else values <= threshold
            waiting += [(left, rows.compress(goes_left)), (right, rows.compress(~goes_left))]
    return found


def _linked(member: Member, scores: Floats, times: tuple[float, ...]) -> Floats:
    """Turn a member's scores into its outputs."""
    # A calibration can magnify XGBoost's rounding, so that is repeated here.
    precision = np.float32 if member.scores[0].float32 else np.float64

    def rounded(values: Floats) -> Floats:
        return values.astype(precision).astype(float)

    def risks() -> Floats:
        return rounded(1 / rounded(1 + rounded(np.exp(-scores))))

    match member.link:
        case "identity":
            return scores
        case "log":
            return rounded(np.exp(scores))
        case "logit" if len(member.scores) == 1:
            return np.hstack([1 - (positive := risks()), positive])
        case "logit":
            return np.asarray((each := risks()) / each.sum(axis=1, keepdims=True))
        case "softmax":
            each = rounded(np.exp(rounded(scores - scores.max(axis=1, keepdims=True))))
            return rounded(each / rounded(each.sum(axis=1, keepdims=True)))
        case "horizons":
            return rising(1 - (1 - risks()[:, member.at]) ** np.array(member.powers), times)
        case "hazards":
            ratios = np.log(rounded(np.exp(scores))) if member.scores[0].float32 else scores
            logs = [ratios[:, [k]] + np.log(own) for k, own in enumerate(member.baselines)]
            return cumulative_incidence(logs)[:, member.at]
