"""The phase of a run that fits equations and points scores' cards. It changes no prediction."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Ints, digest
from bench.decide.decider import Decider
from bench.decide.inner import FoldFailed
from bench.decide.phases import fit_inner
from bench.engine.executor import Executor
from bench.engine.jobs import Failure, Job
from bench.errors import SuiteError
from bench.explain.equation import Estimation
from bench.explain.points_card import Card
from bench.fingerprint import fingerprint
from bench.plan.board import Board
from bench.plan.configs import Config
from bench.plan.designs import whole
from bench.plan.fits import inner_work

# Of the regressions without a formula, only this many of the best get an equation.
MAX_WITHOUT_FORMULA = 20
# A smaller share of surplus rows hardly shrinks a standard error.
_MAX_NEAR_COPIES = 0.05


def equations(
    ranked: Mapping[Board, list[str]], executor: Executor
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Fit the regressions and points scores on all rows, and yield rows of warehouse tables.

    `ranked` has the names of the configs, best first, for each data set and validation design.
    """
    finals = (final for board, names in ranked.items() for final in _final(board, names))
    deciders = [Decider(final, executor.store) for final in finals]
    fit_inner(deciders, replace(executor))  # A copy, as a run counts only the fits it validates.
    jobs = {(d.board, config): _job(d, config) for d in deciders for config in d.board.configs}
    executor.run("Equations", (job for job in jobs.values() if isinstance(job, Job)))
    tables: dict[str, list[dict[str, Any]]] = {}
    for (board, config), job in jobs.items():
        found = executor.store.get(job.keys[0]) if isinstance(job, Job) else job
        if isinstance(found, Failure):
            found = {"_equations": [{"reason": found.reason}]}
        key = {"dataset": board.table.name, "validation": board.validation, "config": config.name}
        for table, rows in found.items():
            for position, row in enumerate(rows):
                tables.setdefault(table, []).append(key | row | {"position": position})
    for table, rows in tables.items():
        yield table, pl.DataFrame(rows, infer_schema_length=None)


def _final(board: Board, ranked: list[str]) -> Iterator[Board]:
    """Yield a copy of the plan that trains only the models to print, on all rows, if any."""
    regressions = {config.name: config for config in board.runnable if config.is_regression}
    best = [name for name in ranked if name in regressions][:MAX_WITHOUT_FORMULA]
    configs = [
        config
        for name, config in regressions.items()
        if name in best or config.members[0].candidates[0].model.predictors.formula is not None
    ]
    configs += [config for config in board.runnable if _is_points(config)]
    if configs and not (board.table.leaky or board.table.outcome.refuses("equation")):
        with suppress(SuiteError):  # Too few rows for inner folds, so there is no final model.
            inner_work(configs, parts := [whole(board)])
            yield replace(board, configs=configs, parts=parts)


def _is_points(config: Config) -> bool:
    return not config.combination and config.members[0].candidates[0].model.entry.is_points


def _near_copy_sets(board: Board, rows: Ints) -> Ints | None:
    """Return each row's set if many rows are near copies, which are no independent patients."""
    table = board.table
    if table.groups is None or all(finding.kind != "near_copies" for finding in table.findings):
        return None
    sets = table.groups[rows]
    return sets if len(np.unique(sets)) < (1 - _MAX_NEAR_COPIES) * len(sets) else None


def _job(decider: Decider, config: Config) -> Job | Failure:
    board = decider.board
    try:
        recipe = decider.decide(config, board.parts[0]).recipe
    except FoldFailed as failure:
        return Failure(str(failure))
    clusters = _near_copy_sets(board, recipe.train.rows)
    work = Card(recipe) if _is_points(config) else Estimation(recipe, clusters)
    key = digest(fingerprint(type(work).__module__), board.inputs.key, recipe.key, clusters)
    seconds = recipe.members[0].model.seconds(*board.inputs.values.shape)
    return Job((key,), board.inputs, work, key, "", "equation", seconds)
