"""The wave of explanations. It comes after every prediction, and changes none."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from bench.decide.decider import Decider
from bench.decide.results import Predictions
from bench.decide.scoring import config_result
from bench.engine.executor import Executor
from bench.errors import counted
from bench.explain.ablation import ablate
from bench.explain.requests import Fold, Request
from bench.explain.results import Explanation
from bench.explain.scope import Scope
from bench.explain.tables import Rows, explanation_rows
from bench.plan.configs import Config

_MOST_FAILURES_TOLD = 5


def explain(
    chosen: Sequence[tuple[Decider, list[Config]]],
    executor: Executor,
    notify: Callable[[str], None],
) -> Rows:
    """Computes what is missing, and gives the rows for the warehouse."""
    boards = []
    for decider, configs in chosen:
        settings = decider.board.suite.explain
        if settings and settings.methods:
            scope = Scope(decider.board, settings)
            tests = {config: _tests(scope, decider, config) for config in configs}
            boards.append((scope, tests, list(_requests(scope, decider, tests))))
    executor.run("Explanations", (job for *_, asked in boards for r in asked for job in r.jobs))

    failed: dict[str, list[Explanation]] = defaultdict(list)

    def answers(
        scope: Scope, tests: dict[Config, list[Predictions]], asked: list[Request]
    ) -> Iterator[Explanation]:
        wants_ablation = "ablation" in scope.settings.methods and tests and scope.targets
        answered = (request.answer(executor.store.get) for request in asked)
        for source in (answered, ablate(scope, tests, executor) if wants_ablation else ()):
            for explanation in source:
                for reason in explanation.reasons[:1]:
                    subject = f"{explanation.method} for {explanation.config} on {scope.table.name}"
                    failed[f"{subject}: {reason.rstrip('.')}"].append(explanation)
                yield explanation

    numbers = count()
    for scope, tests, asked in boards:
        yield from explanation_rows(scope, zip(numbers, answers(scope, tests, asked), strict=False))
    for cause, each in list(failed.items())[:_MOST_FAILURES_TOLD]:
        notify(f"Not explained in {counted(len(each), 'fold')}, {cause}.")
    if failed:
        notify("No prediction is affected. The view explanation_failures lists every case.")


def _tests(scope: Scope, decider: Decider, config: Config) -> list[Predictions]:
    folds = zip(decider.board.parts, config_result(decider, config).folds, strict=True)
    return [fold.test for part, fold in folds if fold.test and part in scope.parts]


def _requests(
    scope: Scope, decider: Decider, tests: dict[Config, list[Predictions]]
) -> Iterator[Request]:
    for config, each in tests.items():
        for part, test in zip(scope.parts, each, strict=True):
            yield from Fold(scope, decider, config, part, test.outputs).requests()
