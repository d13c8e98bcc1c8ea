"""The reported model against its rivals: differences in sentences, and their scores as a table."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bench.errors import BenchError
from bench.report import ranking
from bench.report.document.blocks import Block, Detail, Listing, paragraph
from bench.report.document.tables import Numeral
from bench.report.manuscript.performance import wide
from bench.report.manuscript.subject import Estimate, Subject
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series, spelled
from bench.report.naming.models import heading
from bench.report.rows import Columns, Row, cell, values
from bench.report.wording import ROUNDING_NOISE
from bench.results.board import BASELINE
from bench.results.comparisons import (
    Comparison,
    PairTest,
    compare,
    read_contrasts,
    read_primary_comparisons,
    read_untested_contrasts,
)

MAX_ROWS = 10
MAX_CONTRASTS = 3


@dataclass(frozen=True)
class Difference:
    """The test of config `a` minus config `b` in the main validation."""

    a: str
    b: str
    metric: str
    estimate: Estimate
    p: float | None
    is_adjusted: bool
    is_planned: bool

    @property
    def is_significant(self) -> bool:
        return self.p is not None and self.p < numbers.LEVEL


def differences(subject: Subject) -> list[Difference]:
    """Return the reported config's test against its best rival, and then the declared contrasts."""
    board, config = subject.main.board, subject.study.config
    contrasts, name = read_contrasts(board), subject.models
    contrasts.sort(key=lambda row: board.contrasts.index((row.config_a, row.config_b)))
    others = (row for row in board.leaderboard if row.rank and row.config != BASELINE)
    rival = next((row.config for row in others if name(row.config) != name(config)), None)
    tests: list[Comparison | PairTest] = [
        row
        for row in [*contrasts, *read_primary_comparisons(board)]
        if {row.config_a, row.config_b} == {config, rival} and row.metric == board.metric
    ]
    del tests[1:]
    if rival and not tests:
        with suppress(BenchError):  # The oldest runs cannot test every pair.
            tests += compare(board, rival, board, config, board.metric)[:1]
    tests += [row for row in contrasts if row not in tests]
    return [_difference(row, row.difference) for row in tests if row.difference is not None]


def _difference(row: Comparison | PairTest, value: float) -> Difference:
    pair = row.config_a, row.config_b, row.metric, Estimate(value, row.ci_low, row.ci_high)
    if isinstance(row, PairTest):
        return Difference(*pair, row.p_value, is_adjusted=False, is_planned=False)
    return Difference(*pair, row.p_holm, is_adjusted=row.family_size > 1, is_planned=True)


def sentence(subject: Subject, test: Difference) -> str:
    """State a difference with its direction, size, confidence interval and p-value."""
    (value, low, high), pair = test.estimate, (test.a, test.b)
    if test.b == subject.study.config:  # The reported model comes first.
        pair, value = (test.b, test.a), -value
        low, high = (None, None) if low is None or high is None else (-high, -low)
    a, b = (subject.name(config, test.metric) for config in pair)
    metric = subject.metric(test.metric)
    if abs(value) < ROUNDING_NOISE:
        return f"The {metric} of {a} equalled that of {b}."
    size, interval = numbers.difference(value, low, high, subject.unit(test.metric))
    p = "" if test.p is None else numbers.p_value(test.p)
    details = "; ".join(filter(None, [interval, f"adjusted {p}" if p and test.is_adjusted else p]))
    verdict = ", a non-significant difference" if p and not test.is_significant else ""
    brackets = f" ({details})" if details else ""
    if size.startswith("less than"):
        by = size.rpartition(" ")[0]
        return f"The {metric} of {a} differed from that of {b} by {by}{brackets}."
    return f"The {metric} of {a} was {size} than that of {b}{brackets}{verdict}."


def better_rival(subject: Subject, tests: list[Difference]) -> str:
    """Name the rival that is significantly better by the suite's metric, or return ""."""
    run, config = subject.study.run, subject.study.config
    for test in tests:
        if test.is_significant and test.metric == run.metric and config in (test.a, test.b):
            better = test.a if (test.estimate.value < 0) == run.lower_is_better else test.b
            if better != config:
                return subject.name(better)
    return ""


def section(subject: Subject, tests: list[Difference]) -> Iterator[Block]:
    """Yield the comparison of the models, if there were several."""
    board, shown = subject.main.board, tests[: 1 + MAX_CONTRASTS]
    table = _table(subject) if len(subject.candidates) > 1 else None
    said = [sentence(subject, test) for test in shown]
    if len(tests) > len(shown):
        said.append("The supplement gives the other planned comparisons.")
    if untested := len(read_untested_contrasts(board)):
        said.append(f"We could not make {spelled(untested, 'planned comparison')}.")
    if table or said:
        first = _field(subject, table) if table else ""
        yield paragraph(first, *said[:2], *map(Detail, said[2:]))
    yield from [table] if table else []


def _field(subject: Subject, table: Listing) -> str:
    """Say which model was best, and how many others were not significantly worse."""
    board = subject.main.board
    rows: dict[str, bool] = {}
    for row in board.leaderboard:
        if row.rank and row.config != BASELINE:
            rows.setdefault(subject.full_name(row.config), bool(row.tied_with_best))
    best, *others = rows
    if best == subject.full_name(subject.study.config):
        best = subject.model
    said = subject.starting(f"{best} had the best {subject.metric(board.metric)}")
    if len(others) < 2:
        return f"{said} ({table.ref})."
    tied, of = [name for name in others if rows[name]], f"other {spelled(len(others))} models"
    if not tied:
        return f"{said}, and the {of} performed significantly worse ({table.ref})."
    if len(tied) == len(others):
        none = "none" if others[2:] else "neither"
        return f"{said}, but {none} of the {of} performed significantly worse ({table.ref})."
    which = series(tied) if len(tied) < 3 else f"{spelled(len(tied))} of the {of}"
    return f"{said}, but {which} did not perform significantly worse ({table.ref})."


def _table(subject: Subject) -> Listing:
    """Return the table of the leading and the declared models in each validation."""
    study, metric = subject.study, subject.main.board.metric
    assert study.deciding
    configs = [*subject.candidates[:MAX_ROWS], *study.tested[0].reported]
    configs += [*values(subject.main.board.leaderboard[:1], "config")]
    configs += [*values(study.deciding.named[:MAX_ROWS], "config"), BASELINE]
    firsts: dict[str, str] = {}
    for config in sorted(configs, key=lambda config: config == BASELINE):
        firsts.setdefault(heading(subject.full_name(config)), config)
    lines = {
        config: {
            c.title: r for c in study.tested for r in c.board.leaderboard if r.config == config
        }
        for config in firsts.values()
    }
    headings = {config: name for name, config in firsts.items()}
    headings[BASELINE] = "No predictors"

    def marked(title: str, row: Row) -> Numeral:
        is_tied = getattr(lines[row.config].get(title), "tied_with_best", False)
        return Numeral(ranking.limits_cell(title)(row) + (ranking.TIED if is_tied else " "))

    titles = values(study.tested, "title")
    columns: Columns = {"Model": cell("config", headings.get)}
    columns = {**columns, **{title: partial(marked, title) for title in titles}}
    rows = wide("config", {config: found for config, found in lines.items() if found}, titles)
    is_whole = len(firsts.keys() - {heading(subject.name(BASELINE))}) >= len(subject.candidates)
    at = f" at {subject.names.time(subject.data.horizons[0])}" if subject.data.has_horizon else ""
    at = "" if metric in ("harrell_c", "integrated_brier") else at
    which = "each model" if is_whole else "the leading models"
    caption = f"{opening(subject.metric(metric))}{at} (95% CI) of {which}."
    note = f"{ranking.TIED} The best in its column, or not significantly worse than the best."
    return Listing(study.tested[0].file("rivals"), caption, rows, columns, rows, note=note)
