"""Tests one config or step against another, over all the data sets that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.errors import BenchError, counted
from bench.report import wording
from bench.report.across import sentences
from bench.report.across.ranking import (
    LEVEL,
    name_of_score,
    pick_factor,
    pick_level,
    require_shared_designs,
)
from bench.report.document.prose import Item
from bench.report.document.text import listed
from bench.results.across import CONFIG, SingleTest, compare_across, read_differences
from bench.results.board import BASELINE, StoredBoard, boards_of
from bench.results.picking import pick_metric, pick_run
from bench.warehouse.tags import RunName

CAVEAT = (
    "The test assumes independent data sets, and does not allow for picking the pair after seeing "
    'the scores. "bench leaderboard --across" adjusts for all pairs.'
)


@dataclass(frozen=True)
class Pair:
    """The two sides of a comparison, with the names as they were typed."""

    a: str
    b: str | None = None  # By default the baseline, or `a` in the other run.
    metric: str | None = None
    by: str = CONFIG
    against_run: RunName | None = None  # The run that `b` is from, if it is another.


def compare(boards: Sequence[StoredBoard], pair: Pair) -> list[SingleTest]:
    """Test two configs or steps over the data sets, once for each validation design they share."""
    designs = {shared[0].validation for shared in require_shared_designs(boards)}
    others, connection = boards, boards[0].reader.connection
    if pair.against_run is not None:
        others = boards_of(connection, pick_run(connection, run=pair.against_run).run_id)
    factor, is_one_run = pick_factor(pair.by), others[0].run_id == boards[0].run_id
    if pair.b is None and is_one_run and factor != CONFIG:
        raise BenchError(f'Name the second {factor} to compare "{pair.a}" with.')
    a = pick_level(boards, factor, pair.a)
    b = pick_level(others, factor, pair.b or (BASELINE if is_one_run else a))
    metric = pick_metric(boards, pair.metric)
    found = compare_across(boards[0], a, others[0].run_id, b, metric, factor)
    if not (tests := [t for t in found if t.validation in designs and t.datasets > 1]):
        splits = "" if is_one_run else " Run both with the same rows, design and seed."
        raise BenchError(
            f'"{a}" and "{b}" do not both have a score from the same splits on two data sets.'
            + splits
        )
    return tests


def items(boards: Sequence[StoredBoard], tests: Sequence[SingleTest]) -> Iterator[Item]:
    """Yield the verdict of each test in words."""
    for test in tests:
        own = [b for b in boards if b.validation == test.validation and not b.leaky]
        a, b = test.a, test.b
        if test.run_a != test.run_b:
            a, b = f"{a} in run {test.run_a}", f"{b} in run {test.run_b}"
        differences = read_differences(own[0], test)
        missing = [board.dataset for board in own if board.dataset not in differences]
        protocols = listed(list(dict.fromkeys(board.design.protocol for board in own)))
        metric = name_of_score(next(b for b in own if b.dataset in differences), test.metric)
        difference = wording.difference(test.mean_difference, test.ci_low, test.ci_high)
        yield [
            f"{wording.capital(metric)} on {test.datasets} data sets, by {protocols}.",
            f"Against {b}, {a} has {counted(test.wins, 'win')}, {counted(test.ties, 'tie')} and "
            f"{test.losses:,} {'loss' if test.losses == 1 else 'losses'}. The mean difference is "
            f"{difference.replace('(', '(95% CI ')}.",
            _conclusion(test, a, b),
            f"Left out, as the two have no scores from the same splits: {listed(missing)}."
            if missing
            else "",
        ]
    yield [CAVEAT]


def _conclusion(test: SingleTest, a: str, b: str) -> str:
    if test.p_value is None:
        return "The two tie on every data set."
    p = sentences.stated_p(test.p_value)
    if test.p_value < LEVEL:
        better = a if (test.rank_biserial or 0) > 0 else b
        return f"By Wilcoxon's signed-rank test, {better} is significantly better ({p})."
    untied = test.wins + test.losses
    few = (
        " It needs six or more data sets that are not ties."
        if sentences.is_powerless(untied)
        else ""
    )
    return f"Wilcoxon's signed-rank test shows no significant difference ({p}).{few}"
