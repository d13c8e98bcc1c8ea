"""Refits a config on all rows, by the same procedure that was cross-validated."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np

from bench.arrays import Floats
from bench.decide.decider import Decider
from bench.decide.inner import FoldFailed
from bench.decide.phases import fit_inner, fit_outer
from bench.decide.predictor import Recipe
from bench.decide.scoring import config_result
from bench.engine.executor import Executor
from bench.engine.jobs import Failure, Job, Work
from bench.errors import BenchError, RunError
from bench.export.about import describe_model
from bench.export.card import write_card
from bench.export.estimator import Contents, ExportedModel
from bench.export.packing import Packed, agree, refit_job
from bench.export.record import Record
from bench.export.rows import Columns
from bench.plan.board import Board
from bench.plan.configs import Config
from bench.plan.designs import whole
from bench.plan.plan import Plan
from bench.steps.inputs import Inputs
from bench.suite.steps import EXPORTED

_PROBES = 20


def refit_on_all_rows(
    plan: Plan, executor: Executor, record: Record, portable: bool = False
) -> ExportedModel:
    """Refit a run's config on all rows, and return it as a joblib model or a portable one."""
    board, config = _as_in_the_run(plan, record)
    if any(member.candidates[0].model.use == EXPORTED for member in config.members):
        raise BenchError(
            f'"{config.name}" uses a model that is exported already. Name another config, or '
            "save an update of that model with bench validate --update and --save."
        )
    _check_predictions(Decider(replace(board, configs=[config]), executor.store), executor, record)

    part = whole(board)
    decider = Decider(replace(board, configs=[config], parts=[part]), executor.store)
    fit_inner([decider], executor)
    try:
        decision = decider.decide(config, part)
    except FoldFailed as failure:
        raise RunError(f'"{config.name}" failed on all rows: {failure}') from None
    board = _without_unused_features(board, decision.recipe)
    table, rows = board.table, board.rows
    values = table.values if len(rows) == len(table.outcome) else table.values[rows]
    work = partial(refit_job, decision.recipe, dict(plan.user_modules.sources), _probes(values))
    packed = _in_a_worker(work, board.inputs, executor, config)

    from bench.export.model import MODELS

    about = describe_model(record, board, config, decision)
    model = MODELS[table.outcome.task](
        Contents(
            config=config.name,
            columns=Columns.of(table.features, table.reading, values),
            classes=table.outcome.outputs,
            labels=about.outcome.labels,
            threshold=decision.recipe.threshold,
            packed=packed,
            card=write_card(record, board, config, decision),
            horizons=about.outcome.horizons,
            limits=decision.recipe.limits,
            about=about.model_dump_json(),
        )
    )
    if not portable:
        return model

    from bench.export.portable.convert import to_portable

    return to_portable(model, record, board, config, decision)


def _without_unused_features(board: Board, recipe: Recipe) -> Board:
    """Drop the features that no model reads, so that new patients need not have them."""
    each = [board.inputs.columns(member.model.predictors) for member in recipe.members]
    if len(read := np.unique(np.concatenate(each))) == len(board.inputs.features):
        return board
    inputs = board.inputs.only(read)
    table = replace(board.table, features=inputs.features, values=inputs.values)
    return replace(board, table=table, inputs=inputs)


def _as_in_the_run(plan: Plan, record: Record) -> tuple[Board, Config]:
    """Find the run's data set, design and config in today's suite. Raise if they have changed."""
    dataset = record.data.dataset
    if dataset in plan.absent:
        raise BenchError(plan.absent[dataset])
    for board in plan.boards:
        table = board.table
        if (table.name, board.validation) != (dataset, record.validation):
            continue
        if table.sha256 != record.data.sha256:
            raise _changed(record, f'The data of "{dataset}" has changed')
        now = table.outcome.dataset_columns()
        stored = record.data.classes, record.data.horizons
        if table.leaky or (now.get("classes", []), now.get("horizons", [])) != stored:
            raise _changed(record, f'The settings of "{dataset}" have changed')
        for config in board.runnable:
            if config.name == record.config:
                return board, config
        raise _changed(record, f'The suite has lost the config "{record.config}"')
    raise _changed(record, f'The suite has lost "{dataset}" or its design "{record.validation}"')


def _check_predictions(decider: Decider, executor: Executor, record: Record) -> None:
    """Raise an error if the config no longer predicts as in the run that the card quotes.

    This detects a change in any hyperparameter, code or library. If none has changed, the fits are
    cached and the check is quick.
    """
    fit_inner([decider], executor)
    fit_outer([decider], executor)
    table, stored = decider.board.table, record.predictions
    folds = config_result(decider, decider.board.configs[0]).folds
    if failure := next((fold.failure for fold in folds if fold.failure), None):
        raise RunError(f'"{record.config}" fails now, and did not in the run: {failure}')
    tests = [fold.test for fold in folds if fold.test]
    columns = zip(*((test.rows, test.outputs, test.predicted) for test in tests), strict=True)
    rows, outputs, predicted = map(np.concatenate, columns)
    now = {"row_id": table.row_ids[rows], **table.outcome[rows].row_columns(outputs, predicted)}
    if len(stored) != len(rows) or not all(agree(stored[n].to_list(), now[n]) for n in now):
        raise _changed(
            record,
            f'"{record.config}" predicts differently: a setting, a library or code has changed',
            " A class of your own must also give the same result each time.",
        )


def _changed(record: Record, what: str, more: str = "") -> BenchError:
    return BenchError(
        f"{what} since run {record.run.run_id}, so the card cannot quote its scores. "
        f"Run the suite again, then export.{more}"
    )


def _in_a_worker(work: Work, inputs: Inputs, executor: Executor, config: Config) -> Packed:
    """Run the final fit in a worker, without the fit store, which keeps no models."""
    job = Job(("final",), inputs, work, batch="final", order="", kind="final", seconds=1.0)
    executor.observer.begin("Final fit", 1)
    try:
        executor.engine.start(executor.user_modules)
        ((_, outcome),) = executor.engine.run([job])
    finally:
        executor.observer.end()
    if isinstance(outcome.results, Failure):
        raise RunError(f'"{config.name}" failed on all rows: {outcome.results.reason}')
    packed: Packed = pickle.loads(outcome.results[0])
    return packed


def _probes(values: Floats) -> Floats:
    """Return made-up rows for checking a loaded model, with each cell from a random patient."""
    rows = np.random.default_rng(0).integers(len(values), size=(_PROBES, values.shape[1]))
    return np.take_along_axis(values, rows, axis=0)
