"""Ensemble selection (Caruana et al. 2004) over tuning candidates, on their squared error."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.decide.ensembles import average
from bench.decide.inner import InnerPredictions
from bench.decide.stacking import cross_fitting_folds
from bench.decide.tuning import Tuning
from bench.fingerprint import fingerprint
from bench.plan.board import Board

MAX_MEMBERS = 8
_FIRST = 5
_STEPS = 15
_DIGITS = 12  # Errors that agree to this many decimals tie, and the first candidate wins.


@dataclass(frozen=True, eq=False)
class Selection:
    """The candidates that a greedy ensemble selected, with their weights."""

    members: list[Tuning]
    weights: tuple[float, ...]
    outputs: Floats  # Out-of-fold predictions, each from a selection made without that row's fold.


def select(board: Board, inner: InnerPredictions, pool: list[Tuning], most: int) -> Selection:
    """Build an ensemble of at most `most` models by greedy forward selection.

    It chooses among all the hyperparameter candidates in `pool` whose fits did not fail.
    """
    candidates = [
        replace(tuning, position=position)
        for tuning in pool
        for position, score in enumerate(tuning.scores)
        if score is not None
    ]
    pipelines = [(each.pipeline.family, each.pipeline.model.size) for each in candidates]
    key = digest(fingerprint(__name__), inner.key, pipelines, most)
    counts, outputs = inner.store.memo(key, partial(_cross_fit, board, inner, candidates, most))
    chosen = np.flatnonzero(counts)
    return Selection([candidates[k] for k in chosen], tuple(counts[chosen].tolist()), outputs)


def _cross_fit(
    board: Board, inner: InnerPredictions, candidates: list[Tuning], most: int
) -> tuple[Ints, Floats]:
    """Return how often each candidate is selected, and the ensemble's out-of-fold predictions."""
    outcome = inner.inputs.outcome[inner.rows]
    each = np.stack([inner.out_of_fold(candidate.pipeline).outputs for candidate in candidates])
    errors = ((each - outcome.perfect) * np.sqrt(outcome.known))[..., outcome.free]
    outputs = np.empty_like(each[0])
    for held_out in cross_fitting_folds(board, inner):
        counts = selection_counts(np.delete(errors, held_out, axis=1), most)
        outputs[held_out] = average(each[counts > 0][:, held_out], counts[counts > 0])
    return selection_counts(errors, most), outputs


def selection_counts(errors: Floats, most: int) -> Ints:
    """Select an ensemble greedily, and return how many times each candidate model was added.

    `errors` has each candidate's error on each row, and `most` limits the number of distinct
    candidates. To avoid overfitting, it starts from the best few and takes a fixed number of steps.
    """
    errors = errors.reshape(len(errors), -1) / np.sqrt(errors.shape[1])
    errors = errors / (np.abs(errors).max() or 1)  # So that no unit makes a tie.
    alone = np.einsum("ij,ij->i", errors, errors)
    counts = np.zeros(len(errors), dtype=np.int64)
    counts[np.argsort(alone.round(_DIGITS), kind="stable")[: min(_FIRST, most)]] = 1
    for _ in range(_STEPS):
        # The squared error of the sum with each candidate added, less a constant.
        added = alone + 2 * errors @ (counts[counts > 0] @ errors[counts > 0])
        if np.count_nonzero(counts) >= most:
            added[counts == 0] = np.inf
        counts[added.round(_DIGITS).argmin()] += 1
    return counts
