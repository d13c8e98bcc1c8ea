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
from bench.explain.drops import Drop, ReferenceScore
from bench.explain.plan import ExplainPlan, FeatureSet
from bench.explain.results import Explanation
from bench.fingerprint import fingerprint
from bench.plan.board import Board
from bench.plan.configs import Config

_BYTES_AT_ONCE = 200_000_000  # Each feature set needs its own copy of the table.


def ablate(
    plan: ExplainPlan, intact: dict[Config, list[Predictions]], executor: Executor
) -> Iterator[Explanation]:
    """Yield the ablation importances of each fold.

    `intact` holds each config's test predictions with all features, for each fold.
    """
    if "ablation" not in plan.settings.methods or not (intact and plan.feature_sets):
        return
    reduced: dict[Config, list[list[FoldResult]]] = {config: [] for config in intact}
    step = max(1, _BYTES_AT_ONCE // plan.table.values.nbytes)
    for start in range(0, len(plan.feature_sets), step):
        boards = [_without(plan, each, list(intact)) for each in plan.feature_sets[start:][:step]]
        deciders = [Decider(board, executor.store) for board in boards]
        fit_inner(deciders, executor)
        fit_outer(deciders, executor)
        for config, each in reduced.items():
            for decider in deciders:
                whole = config_result(decider, config).folds
                each.append([FoldResult(fold.test, fold.failure) for fold in whole])

    metric = plan.table.outcome.metrics[plan.board.suite.metric]
    for config, tests in intact.items():
        for part, test, *folds in zip(plan.parts, tests, *reduced[config], strict=True):
            seen = [(x.outputs, x.predicted) for x in (test, *(f.test for f in folds)) if x]
            key = digest(
                fingerprint("bench.explain", "shap"), plan.board.inputs.key,
                metric.key, test.rows, plan.patients(test.rows), plan.feature_sets,
                [fold.failure for fold in folds],
                *map(np.array, zip(*seen, strict=True)),
            )  # fmt: skip
            drops = executor.store.memo(key, partial(_drops, plan, test, folds))
            yield Explanation(config.name, "ablation", part, test.rows, drops)


def _without(plan: ExplainPlan, features: FeatureSet, configs: list[Config]) -> Board:
    """Return the same validation plan for only these configs, and without these features."""
    whole = plan.board.inputs
    inputs = whole.only(np.delete(np.arange(len(whole.features)), features.columns))
    return replace(plan.board, inputs=inputs, parts=plan.parts, configs=configs)


def _drops(
    plan: ExplainPlan, test: Predictions, folds: list[FoldResult]
) -> dict[FeatureSet, Drop | str]:
    table, rows, metric = plan.table, test.rows, plan.board.suite.metric
    values, outcome, patients = table.values[rows], table.outcome[rows], plan.patients(rows)
    reference = ReferenceScore(metric, outcome, patients, test.outputs, test.predicted)
    return {
        each: reference.drop(found.outputs[None], found.predicted[None], values[:, each.columns])
        if (found := fold.test)
        else str(fold.failure)
        for each, fold in zip(plan.feature_sets, folds, strict=True)
    }
