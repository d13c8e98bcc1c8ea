"""Compares the sample size that each model needs, by Riley's criteria, with the data set's size."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from bench.data.table import Finding, Table
from bench.errors import UnusableFit, counted
from bench.plan.board import Board
from bench.plan.configs import BASELINE
from bench.steps.model_matrix import ModelMatrix
from bench.steps.predictors import Predictors

_SERIOUS_SHORTFALL = 0.2  # Under this share of the required size, the finding casts doubt.


def with_sample_sizes(table: Table, boards: Sequence[Board]) -> Table:
    """Return the table with each model's required sample size, and a finding if it is too small."""
    if table.leaky or not boards:
        return table
    board = boards[0]
    outcome, auc = table.outcome[board.rows], board.suite.datasets[table.name].expected_auc
    count = cache(lambda predictors: _parameters(board, predictors))
    parameters: dict[str, int] = {}
    for config in (c for each in boards for c in each.configs if c.name != BASELINE):
        for model in (member.candidates[0].model for member in config.members):
            if not model.entry.is_score:
                name = config.axes["model"]
                parameters[name] = max(parameters.get(name, 1), count(model.predictors))
    sized = {each: outcome.sample_size(each, auc) for each in {*parameters.values()}}
    table = replace(table, sample_sizes={name: sized[each] for name, each in parameters.items()})
    return replace(table, findings=(*table.findings, *_shortfall(table)))


def _parameters(board: Board, predictors: Predictors) -> int:
    """Count the candidate coefficients: a formula's columns, or else the encoded features."""
    table, columns = board.table, board.inputs.columns(predictors)
    features = [table.features[k] for k in columns]
    if predictors.formula:
        with suppress(UnusableFit):  # Its fits will fail, and say why.
            values = table.values[np.ix_(board.rows, columns)]
            return len([*ModelMatrix.learn(predictors.formula, features, values, None).columns])
    return sum(max(1, len(feature.levels) - 1) for feature in features)


def _shortfall(table: Table) -> Iterator[Finding]:
    size = max(table.sample_sizes.values(), key=lambda each: each.required, default=None)
    if size and (patients := table.development_patients) < size.required:
        message = (
            f"A model of {counted(size.parameters, 'parameter')} needs {size.required:,} patients "
            f"by Riley's criteria, and there are {patients:,}. Expect overfitting."
        )
        yield Finding("sample_size", None, message, patients < _SERIOUS_SHORTFALL * size.required)
