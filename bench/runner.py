"""Runs a suite: plans it, fits the models, measures them and records the results."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.decide.decider import Decider
from bench.decide.phases import fit_inner, fit_outer
from bench.decide.results import ConfigResult, FoldResult
from bench.decide.scoring import config_result, imported_results
from bench.engine.engines import open_engine
from bench.engine.executor import Executor, Observer
from bench.engine.reuse import ReuseChecker, StaleFits
from bench.engine.store import Store, store_folder
from bench.errors import RunError, counted
from bench.explain.check import check_explain
from bench.explain.equation_phase import equations
from bench.explain.phase import configs_to_explain, explain
from bench.export.rival import with_rivals
from bench.fingerprint import fingerprint
from bench.plan.board import Board
from bench.plan.configs import BASELINE
from bench.plan.plan import Plan, has_only_baseline, plan_suite
from bench.stats.board import BoardStatistics
from bench.stats.learning import curve_point
from bench.stats.optimism import optimism
from bench.stats.ranking import Score
from bench.suite.schema import Suite
from bench.warehouse.connect import refuse_foreign
from bench.warehouse.explanation_rows import explanation_rows
from bench.warehouse.provenance import provenance_of
from bench.warehouse.recorder import Recorder, Status, record_refusal


@dataclass(frozen=True)
class Options:
    """How a suite is run. None of these changes its results."""

    warehouse: Path
    jobs: int | None = None
    scheduler: str | None = None
    retry: bool = False
    observer: Observer = field(default_factory=Observer)
    tag: str | None = None


@dataclass(frozen=True)
class Finished:
    """What a run that has ended reports to its caller."""

    recorder: Recorder
    run_id: int | None  # None while the results wait for the warehouse.
    fits_computed: int
    fits_reused: int
    warnings: dict[str, int]
    has_scores: bool


def run_suite(suite: Suite, options: Options) -> Finished:
    """Run a suite. The warehouse records the run even if it is refused, fails or is interrupted."""
    with ExitStack() as stack:
        try:
            plan, executor = stack.enter_context(planned(suite, options))
        except BaseException as error:
            record_refusal(options.warehouse, suite.name, _status_after(error), options.tag)
            raise
        provenance = provenance_of(plan, options.tag)
        recorder = Recorder(options.warehouse, suite, provenance, options.observer.notify)
        recorder.start()
        try:
            has_scores = _compute_and_record(plan, executor, recorder)
        except BaseException as error:
            recorder.finish(_status_after(error), executor.fits_computed, executor.fits_reused, {})
            raise
        counts = executor.fits_computed, executor.fits_reused, dict(executor.warnings.most_common())
        run_id = recorder.finish("finished" if has_scores else "failed", *counts)
    return Finished(recorder, run_id, *counts, has_scores)


def _status_after(error: BaseException) -> Status:
    return "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"


def _fit(plan: Plan, executor: Executor) -> tuple[Plan, dict[Board, Decider]]:
    """Compute the inner and outer fits, and return the plan with each board's decider.

    If the stored fits of a user's step prove stale, the suite is planned again without them.
    """
    notify = executor.observer.notify
    deciders = {board: Decider(board, executor.store) for board in plan.boards_to_fit}
    try:
        fit_inner([*deciders.values()], executor)
        fit_outer([*deciders.values()], executor)
    except StaleFits as stale:
        notify(f"The predictions with {stale.titles} have changed, so all those fits are redone.")
        plan.code.drop_fits(stale.steps)
        return _fit(plan_suite(plan.suite, executor.store.memo, plan.code), executor)
    executor.checker = None  # Results are recorded from here on, so it is too late to start again.
    if executor.fits_checked:
        checked = counted(executor.fits_checked, "stored fit")
        notify(f"Checked {checked} of your own steps against a new computation.")
    return plan, deciders


def _compute_and_record(plan: Plan, executor: Executor, recorder: Recorder) -> bool:
    """Fit, measure, explain and record all boards. Return whether any config has scores."""
    plan, deciders = _fit(plan, executor)

    def results(board: Board) -> Iterator[ConfigResult]:
        yield from (config_result(deciders[board], config) for config in board.configs)
        yield from imported_results(board)

    def statistics(board: Board) -> BoardStatistics:
        return BoardStatistics(board, plan.suite, executor.store.memo, board in plan.boards)

    for table in plan.tables:
        recorder.add_dataset(table)
    for name, reason in plan.absent.items():
        recorder.skip_dataset(name, reason)
    ranked: dict[Board, list[str]] = {}
    to_explain = []
    for board in plan.boards:
        decider, development = deciders[board], {}
        if trial := board.development:
            development = statistics(trial).scores(results(trial))
        full = statistics(board)
        finals = {r.name: r.folds[0] for r in results(board.apparent)} if board.apparent else {}
        ranked[board] = measure_and_record(full, results(board), recorder, development, finals)
        for share, smaller in board.smaller.items():
            point = curve_point(full, share, statistics(smaller), results(smaller))
            recorder.add_of_configs("_learning_curves", point)
        to_explain.append((decider, configs_to_explain(board, ranked[board])))
        executor.warnings.update(
            f"A candidate lost, as an inner fit failed: {why}" for why in decider.lost_candidates()
        )
    for name, frame in equations(ranked, executor):
        recorder.add_rows(name, frame)
    for name, rows in explanation_rows(explain(to_explain, executor)):
        recorder.add_rows(name, rows)
    return any({*names} - {BASELINE} for names in ranked.values()) or has_only_baseline(plan)


def measure_and_record(
    statistics: BoardStatistics,
    results: Iterable[ConfigResult],
    recorder: Recorder,
    development: dict[str, Score],
    finals: dict[str, FoldResult] | None = None,
) -> list[str]:
    """Measure and record one board, and return its complete configs from the winner down.

    `finals` has the fits on all rows of the configs that are corrected for optimism.
    """
    recorder.add_board(statistics.partition)
    for batch in statistics.measure(results):
        recorder.add_batch(statistics.partition, batch)
        rows = optimism(statistics.partition, batch.results, finals or {})
        recorder.add_of_configs("_optimism", rows)
    ranking = statistics.ranking(development)
    recorder.add_ranking(ranking)
    return ranking.order


@contextmanager
def planned(suite: Suite, options: Options) -> Iterator[tuple[Plan, Executor]]:
    """Open the fit store and the engine, and yield the plan with an executor to run it."""
    refuse_foreign(options.warehouse)  # Before a fit store is created beside it.
    folder = store_folder(options.warehouse)
    engine = open_engine(suite, folder, options.jobs, options.scheduler)
    with closing(Store(folder, engine)) as store, closing(engine):
        # The result is cached. It is computed now, while the workers are still starting.
        fingerprint("bench.stats", "bench.decide")
        plan = plan_suite(with_rivals(suite), store.memo)
        check_explain(plan)
        options.observer.planned(plan)
        if not plan.boards:
            raise RunError("every data set is absent, so there is nothing to run.")
        checker = ReuseChecker(plan, store) if plan.code.has_user_steps else None
        modules, observer = plan.user_modules, options.observer
        yield plan, Executor(store, engine, modules, observer, options.retry, checker)
