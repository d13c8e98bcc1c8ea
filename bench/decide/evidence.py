"""What a decision for one test part may see: its inner predictions, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.engine.fitting import FitResult
from bench.engine.jobs import Failure
from bench.engine.store import Store
from bench.plan.fits import Fit
from bench.plan.parts import Part
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline


class FoldFailed(Exception):
    """A config has no prediction for a part. The message is the reason."""


def result_of(store: Store, fit: Fit) -> FitResult:
    result: FitResult | Failure = store.get(fit.key)
    if isinstance(result, Failure):
        raise FoldFailed(result.reason)
    return result


@dataclass(frozen=True, eq=False)
class Evidence:
    """Predictions of all inner rows, in the table's order."""

    labels: Ints
    pieces: Ints  # Each row's inner part.
    probabilities: Floats

    def cross_fitted(self, learn: Callable[["Evidence"], Callable[[Floats], Floats]]) -> Floats:
        """Each inner part, through what `learn` makes of the others; a lone part teaches itself."""
        if not self.pieces.any():
            return learn(self)(self.probabilities)
        held_out = [self.pieces == piece for piece in range(self.pieces.max() + 1)]
        outputs = [learn(self._only(~held))(self.probabilities[held]) for held in held_out]
        together = np.empty_like(outputs[0], shape=(len(self.labels), *outputs[0].shape[1:]))
        together[np.argsort(self.pieces, kind="stable")] = np.concatenate(outputs)
        return together

    def with_probabilities(self, probabilities: Floats) -> "Evidence":
        return replace(self, probabilities=probabilities)

    def _only(self, rows: Mask) -> "Evidence":
        return Evidence(self.labels[rows], self.pieces[rows], self.probabilities[rows])


@dataclass(frozen=True, eq=False)
class InnerView:
    """Reads only the blocks that `Part.inner` has vouched for."""

    store: Store
    inputs: Inputs
    part: Part

    @cached_property
    def piece_labels(self) -> list[Ints]:
        return [self.inputs.labels[piece.held_out.rows] for piece in self.part.inner]

    @cached_property
    def rows(self) -> Ints:
        return self._rows_by_piece()[self._order]

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self._rows_by_piece(), kind="stable")

    def _rows_by_piece(self) -> Ints:
        return np.concatenate([piece.held_out.rows for piece in self.part.inner])

    def fits(self, pipeline: Pipeline) -> list[Fit]:
        return [Fit(self.inputs, piece.split, pipeline) for piece in self.part.inner]

    def by_piece(self, pipeline: Pipeline) -> list[tuple[Floats, Floats | None, float]]:
        """For each inner part: probabilities, any margins, and the seconds that its fit took."""
        found = []
        for piece, fit in zip(self.part.inner, self.fits(pipeline), strict=True):
            result = result_of(self.store, fit)
            seconds = result.seconds["fit"] + result.seconds["predict"]
            found.append((result.probabilities[piece.block], result.margins[piece.block], seconds))
        return found

    def evidence(self, pipeline: Pipeline) -> Evidence:
        blocks = [probabilities for probabilities, _, _ in self.by_piece(pipeline)]
        pieces = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        order = self._order
        return Evidence(self.inputs.labels[self.rows], pieces[order], np.concatenate(blocks)[order])
