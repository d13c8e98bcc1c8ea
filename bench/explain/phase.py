"""The phase of a run that computes explanations. It comes last, and changes no prediction."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from bench.decide.decider import Decider
from bench.decide.results import Predictions
from bench.decide.scoring import config_result
from bench.engine.executor import Executor
from bench.errors import counted
from bench.explain.ablation import ablate
from bench.explain.jobs import FoldJobs
from bench.explain.plan import ExplainPlan
from bench.explain.results import Explanation
from bench.plan.board import Board
from bench.plan.configs import BASELINE, Config

TOP = 3
_MAX_FAILURES_SHOWN = 5


def configs_to_explain(board: Board, ranked: list[str]) -> list[Config]:
    """Return the configs to explain. `ranked` names the complete configs, best first."""
    settings = board.suite.explain
    if settings is None:
        return []
    by_name = {config.name: config for config in board.configs}
    ranked = [name for name in ranked if name in by_name]  # Imported predictions have no model.
    models = [name for name in ranked if name != BASELINE]
    top = None if settings.all_configs else settings.top or (0 if settings.configs else TOP)
    wanted = {*models[:top], *(settings.configs or ())}
    return [by_name[name] for name in ranked if name in wanted]


def explain(
    chosen: Sequence[tuple[Decider, list[Config]]], executor: Executor
) -> Iterator[tuple[ExplainPlan, Iterator[Explanation]]]:
    """Compute the explanations that are not cached, and yield them for each data set and design.

    Each item is a plan and an iterator of its results. Exhaust that before asking for the next.
    """
    boards = []
    for decider, configs in chosen:
        settings = decider.board.suite.explain
        if settings and settings.methods:
            plan = ExplainPlan(decider.board, settings)
            tests = {config: _tests(plan, decider, config) for config in configs}
            pending = [
                one
                for config, each in tests.items()
                for part, test in zip(plan.parts, each, strict=True)
                for one in FoldJobs(plan, decider, config, part, test.outputs).pending()
            ]
            boards.append((plan, tests, pending))
    executor.run("Explanations", (job for *_, each in boards for one in each for job in one.jobs))

    failed: Counter[str] = Counter()

    def counting_failures(dataset: str, found: Iterable[Explanation]) -> Iterator[Explanation]:
        for each in found:
            subject = f"{each.method} for {each.config} on {dataset}"
            failed.update(f"{subject}: {reason.rstrip('.')}" for reason in each.reasons[:1])
            yield each

    for plan, tests, pending in boards:
        collected = (each.collect(executor.store.get) for each in pending)
        found = chain(collected, ablate(plan, tests, executor))
        yield plan, counting_failures(plan.table.name, found)
    notify = executor.observer.notify
    for cause, folds in list(failed.items())[:_MAX_FAILURES_SHOWN]:
        notify(f"Not explained in {counted(folds, 'fold')}, {cause}.")
    if failed:
        notify("No prediction is affected. The view explanation_failures lists every case.")


def _tests(plan: ExplainPlan, decider: Decider, config: Config) -> list[Predictions]:
    folds = zip(decider.board.parts, config_result(decider, config).folds, strict=True)
    return [fold.test for part, fold in folds if fold.test and part in plan.parts]
