"""Ablation: the fall in score when a config is tuned and fitted again without some features."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bench.arrays import digest
from bench.decide.decider import Decider
from bench.decide.phases import fit_inner, fit_outer
from bench.decide.results import FoldResult, Predictions
from bench.decide.scoring import config_result
from bench.engine.executor import Executor
from bench.explain.drops import Drop, Yardstick
from bench.explain.results import Explanation
from bench.explain.scope import Scope, Target
from bench.fingerprint import fingerprint
from bench.plan.board import Board
from bench.plan.configs import Config
from bench.steps.inputs import Inputs

_BYTES_AT_ONCE = 200_000_000  # Each target needs its own copy of the table.


def ablate(
    scope: Scope, intact: dict[Config, list[Predictions]], executor: Executor
) -> Iterator[Explanation]:
    """`intact` holds each config's test predictions in the parts of the scope."""
    reduced: dict[Config, list[list[FoldResult]]] = {config: [] for config in intact}
    step = max(1, _BYTES_AT_ONCE // scope.table.values.nbytes)
    for start in range(0, len(scope.targets), step):
        boards = [_without(scope, each, list(intact)) for each in scope.targets[start:][:step]]
        deciders = [Decider(board, executor.store) for board in boards]
        fit_inner(deciders, executor)
        fit_outer(deciders, executor)
        for config, each in reduced.items():
            for decider in deciders:
                whole = config_result(decider, config).folds
                each.append([FoldResult(fold.test, fold.failure) for fold in whole])

    for config, tests in intact.items():
        for part, test, *folds in zip(scope.parts, tests, *reduced[config], strict=True):
            seen = [(x.outputs, x.predicted) for x in (test, *(f.test for f in folds)) if x]
            key = digest(
                fingerprint("bench.explain", "shap"),
                scope.board.inputs.key, scope.board.suite.metric,
                test.rows, scope.units(test.rows), scope.targets, [fold.failure for fold in folds],
                *map(np.array, zip(*seen, strict=True)),
            )  # fmt: skip
            drops = executor.store.memo(key, partial(_drops, scope, test, folds))
            yield Explanation(config.name, "ablation", part, test.rows, drops)


def _without(scope: Scope, target: Target, configs: list[Config]) -> Board:
    """Its fits have the keys that a data set without these columns would give them."""
    whole = scope.board.inputs
    values = np.ascontiguousarray(np.delete(whole.values, target.columns, axis=1))
    is_category = np.delete(whole.is_category, target.columns)
    inputs = Inputs.of(values, whole.outcome, whole.seed, is_category, whole.groups, whole.weights)
    return replace(scope.board, inputs=inputs, parts=scope.parts, configs=configs)


def _drops(scope: Scope, test: Predictions, folds: list[FoldResult]) -> dict[Target, Drop | str]:
    table, rows, metric = scope.table, test.rows, scope.board.suite.metric
    labels, units = table.outcome.y[rows], scope.units(rows)
    yardstick = Yardstick(metric, labels, units, test.outputs, test.predicted)

    def drop(target: Target, fold: FoldResult) -> Drop | str:
        if fold.test is None:
            return str(fold.failure)
        feature = table.values[rows, target.columns[0]] if len(target.columns) == 1 else None
        return yardstick.drop(fold.test.outputs[None], fold.test.predicted[None], feature)

    return {target: drop(target, fold) for target, fold in zip(scope.targets, folds, strict=True)}
