"""Stacking: a final model that is trained on the base models' out-of-fold predictions."""

from dataclasses import replace

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.ensembles import stack_features
from bench.decide.inner import FoldFailed, InnerPredictions
from bench.errors import SuiteError
from bench.plan.board import Board
from bench.plan.designs import inner_split
from bench.plan.fits import Fit
from bench.plan.parts import TEST, InnerFold, Part, RowSet, Split, leave_each_out
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline


def cross_fitting_folds(board: Board, inner: InnerPredictions) -> list[Ints]:
    """Return the folds on which an ensemble is cross-validated, as positions in `inner.rows`.

    They are the inner folds. A holdout has one validation set instead, which is split into folds.
    """
    folds = list(inner.part.inner)
    try:
        folds = folds if len(folds) > 1 else inner_split(board, folds[0].held_out)
    except SuiteError as error:
        message = f"the validation part is too small for this ensemble: {error.message}"
        raise FoldFailed(message) from None
    return [np.searchsorted(inner.rows, fold.held_out.rows) for fold in folds]


def stack_table(board: Board, base: InnerPredictions, members: list[Pipeline]) -> InnerPredictions:
    """Return the training table of a stack's final model: its base models' predictions."""
    each = [base.out_of_fold(member) for member in members]
    features = stack_features([one.outputs for one in each], base.inputs.outcome.free)
    everything = RowSet.of(np.arange(count := len(features)), count)

    def find_inner() -> list[InnerFold]:
        folds = cross_fitting_folds(board, base)
        return leave_each_out(everything, [RowSet.of(rows, count) for rows in folds])

    part = Part(0, 0, "", Split(everything, {TEST: everything.without(everything)}), find_inner)
    return replace(base, inputs=Inputs.of(features, each[0].outcome, base.inputs.seed), part=part)


def outer_stack_fit(inner: Inputs, outer: list[dict[str, Floats]], final: Pipeline) -> Fit:
    """Return the fit of a stack's final model that predicts the test rows.

    It trains on `inner`, the base models' out-of-fold predictions. `outer` has each base model's
    predictions for each set of rows to predict.
    """
    sets = {n: stack_features([each[n] for each in outer], inner.outcome.free) for n in outer[0]}
    values = np.concatenate([inner.values, *sets.values()])
    rows = np.arange(len(values))
    ends = np.cumsum([len(each) for each in (inner.values, *sets.values())])
    train, *predicted = (RowSet.of(each, len(rows)) for each in np.split(rows, ends[:-1]))
    # The rows to predict get the first row's outcome, so that no test outcome is in the table.
    inputs = Inputs.of(values, inner.outcome[np.where(rows < train.count, rows, 0)], inner.seed)
    return Fit(inputs, Split(train, dict(zip(sets, predicted, strict=True))), final)
