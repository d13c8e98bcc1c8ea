"""The reported model against its rivals: differences in sentences, and their scores as a table."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from bench.errors import BenchError
from bench.report import ranking
from bench.report.document.blocks import Block, Detail, Listing, paragraph
from bench.report.document.tables import Numeral
from bench.report.manuscript.performance import wide
from bench.report.manuscript.subject import Estimate, Subject
from bench.report.naming import numbers
from bench.report.naming.grammar import alternatives, opening, series, spelled
from bench.report.naming.models import heading
from bench.report.rows import Columns, Row, cell, values
from bench.report.wording import ROUNDING_NOISE
from bench.results.board import BASELINE
from bench.results.comparisons import (
    Comparison,
    PairTest,
    compare,
    read_baseline_comparisons,
    read_contrasts,
    read_primary_comparisons,
    read_untested_contrasts,
)
from bench.results.scores import LeaderboardRow

MAX_ROWS = 10
MAX_CONTRASTS = 3
NULL_MODEL = "a model without predictors"
MAX_RIVALS = 2  # With more, a primary model's tests are stated only against the best.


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
    test: str

    @property
    def is_significant(self) -> bool:
        return self.p is not None and self.p < numbers.LEVEL

    @property
    def is_of_baseline(self) -> bool:
        return BASELINE in (self.a, self.b)

    @property
    def is_level(self) -> bool:
        """Return whether the scores differ, but not significantly."""
        is_tested = self.p is not None and abs(self.estimate.value) >= ROUNDING_NOISE
        return is_tested and not self.is_significant


def differences(subject: Subject) -> list[Difference]:
    """Return the reported config's test against its best rival, and then the declared contrasts.

    The last is its test against a model without predictors, unless it is clearly the better.
    """
    board, config = subject.main.board, subject.study.config
    contrasts = read_contrasts(board)
    contrasts.sort(key=lambda row: board.contrasts.index((row.config_a, row.config_b)))
    rival = _best_rival(subject)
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
    if len(subject.candidates) <= 1 + MAX_RIVALS:
        rivals = {*subject.candidates} - {each for t in tests for each in (t.config_a, t.config_b)}
        tests += [row for row in read_primary_comparisons(board) if row.config_a in rivals]
    tests += [row for row in _against_baseline(subject)[:1] if not subject.beats_baseline]
    return [_difference(row, row.difference) for row in tests if row.difference is not None]


def _best_rival(subject: Subject) -> str | None:
    """Return the best config with another name than the reported one's.

    One with the same model and score, as a recalibration may have, is taken only if no other is.
    """
    board, name = subject.main.board, subject.models
    reported, own = subject.study.stored_config, subject.estimate(subject.main, board.metric)

    def is_variant(row: LeaderboardRow) -> bool:
        is_level = own is not None and abs(own.value - (row.estimate or 0)) < ROUNDING_NOISE
        return is_level and row.model == reported.model

    others = (row for row in board.leaderboard if row.rank and row.config != BASELINE)
    configs = (row.config for row in sorted(others, key=is_variant))
    return next((config for config in configs if name(config) != name(reported.config)), None)


def _against_baseline(subject: Subject) -> list[Comparison]:
    """Return each model's test against the model without predictors, the reported one's first."""
    board = subject.main.board
    rows = [row for row in read_baseline_comparisons(board) if row.metric == board.metric]
    return [r for config in subject.candidates for r in rows if config in (r.config_a, r.config_b)]


def _difference(row: Comparison | PairTest, value: float) -> Difference:
    pair = row.config_a, row.config_b, row.metric, Estimate(value, row.ci_low, row.ci_high)
    if isinstance(row, PairTest):
        return Difference(*pair, row.p_value, is_adjusted=False, is_planned=False, test=row.test)
    return Difference(
        *pair, row.p_holm, is_adjusted=row.family_size > 1, is_planned=True, test=row.test
    )


def sentences(subject: Subject, tests: list[Difference]) -> Iterator[str]:
    """State some differences. One model's that are not significant share a sentence."""
    turned = [_turned(test) if test.b == subject.study.config else test for test in tests]
    alike = groupby(turned, lambda test: (test.a, test.metric, test.is_level))
    for (first, metric, is_level), own in alike:
        start = f"The {subject.metric(metric)} of {subject.name(first, metric)}"
        if is_level:
            rivals = [f"{_rival(subject, t)} ({_in_brackets(subject, t)})" for t in own]
            yield f"{start} did not differ significantly from that of {alternatives(rivals)}."
        else:
            yield from (f"{start} {_compared(subject, test)}." for test in own)


def _turned(test: Difference) -> Difference:
    value, low, high = test.estimate
    low, high = (None, None) if low is None or high is None else (-high, -low)
    return replace(test, a=test.b, b=test.a, estimate=Estimate(-value, low, high))


def _rival(subject: Subject, test: Difference) -> str:
    return NULL_MODEL if test.b == BASELINE else subject.name(test.b, test.metric)


def _p_value(test: Difference) -> str:
    return "" if test.p is None else "adjusted " * test.is_adjusted + numbers.p_value(test.p)


def _in_brackets(subject: Subject, test: Difference) -> str:
    size = numbers.in_brackets("difference", *test.estimate, subject.unit(test.metric))
    return f"{size}; {_p_value(test)}"


def _compared(subject: Subject, test: Difference) -> str:
    """State a difference with its direction, size, confidence interval and p-value."""
    rival = _rival(subject, test)
    if abs(test.estimate.value) < ROUNDING_NOISE:
        return f"equalled that of {rival}"
    size, interval = numbers.difference(*test.estimate, subject.unit(test.metric))
    details = "; ".join(filter(None, [interval, _p_value(test)]))
    brackets = f" ({details})" if details else ""
    if size.startswith("less than"):
        return f"differed from that of {rival} by {size.rpartition(' ')[0]}{brackets}"
    return f"was {size} than that of {rival}{brackets}"


def better_rival(subject: Subject, tests: list[Difference]) -> str:
    """Say which rival is significantly better by the suite's metric, or return "".

    A rival that is itself no better than a model without predictors does not count.
    """
    run, config = subject.study.run, subject.study.config
    own = subject.estimate(subject.main, run.metric)
    for test in (_turned(each) if each.b == config else each for each in tests):
        is_worse = test.is_significant and (test.estimate.value > 0) == run.lower_is_better
        if is_worse and (test.a, test.metric) == (config, run.metric) and test.b != BASELINE:
            size = abs(test.estimate.value)
            way, by = "higher", numbers.number(size)
            if run.lower_is_better:
                way, by = "lower", numbers.percent(size / own.value) if own else by
            rows = (r for r in _against_baseline(subject) if test.b in (r.config_a, r.config_b))
            if all((row.p_holm or 0) < numbers.LEVEL for row in rows):
                return (
                    f"The {subject.metric(run.metric)} of {subject.name(test.b)} was {by} {way} "
                    f"than that of {subject.model}."
                )
    return ""


def section(subject: Subject, tests: list[Difference]) -> Iterator[Block]:
    """Yield the comparison of the models, if there were several."""
    board = subject.main.board
    shown = [
        test for place, test in enumerate(tests) if place <= MAX_CONTRASTS or test.is_of_baseline
    ]
    table = _table(subject) if len(subject.candidates) > 1 else None
    said = list(sentences(subject, shown))
    if len(tests) > len(shown):
        said.append("The supplement gives the other planned comparisons.")
    if untested := len(read_untested_contrasts(board)):
        said.append(f"We could not make {spelled(untested, 'planned comparison')}.")
    if table or said:
        first = _field(subject, table) if table else ""
        yield paragraph(
            first,
            *said[:2],
            *(s if NULL_MODEL in s else Detail(s) for s in said[2:]),
            _better_than_nothing(subject),
        )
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
    extreme = "lowest" if board.run.lower_is_better else "highest"
    said = subject.starting(f"{best} had the {extreme} {subject.metric(board.metric)}")
    if len(others) < 2:
        return f"{said} ({table.ref})."
    tied, of = [name for name in others if rows[name]], f"other {spelled(len(others))} models"
    if not tied:
        return f"{said}, and the {of} performed significantly worse ({table.ref})."
    if len(tied) == len(others):
        scores = [row.estimate or 0 for row in board.ranked if row.config != BASELINE]
        digits, unit = numbers.decimals(max(scores)), subject.unit(board.metric)
        ends = {
            numbers.with_ci(end(scores), None, None, unit, digits=digits): 0 for end in (min, max)
        }
        span = f"ranged from {' to '.join(ends)}" if len(ends) > 1 else f"was {series(list(ends))}"
        return subject.starting(
            f"the {subject.metric(board.metric)} {span} across the {spelled(len(rows))} models, "
            f"with no significant differences from the best ({table.ref})."
        )
    which = series(tied) if len(tied) < 3 else f"{spelled(len(tied))} of the {of}"
    return f"{said}, and {which} did not perform significantly worse ({table.ref})."


def _better_than_nothing(subject: Subject) -> str:
    """State the rivals' gains over a model without predictors, if the reported one has none."""
    rows = [] if subject.beats_baseline else _against_baseline(subject)[1 : 1 + MAX_RIVALS]
    tests = [_difference(row, row.difference) for row in rows if row.difference is not None]
    if not tests:
        return ""
    gains = []
    for test in (_turned(each) if each.a == BASELINE else each for each in tests):
        size, interval = numbers.difference(*test.estimate, subject.unit(test.metric))
        details = "; ".join(filter(None, [interval, _p_value(test)]))
        gains.append(f"{size} ({details}) for {subject.name(test.a)}")
    verdict = "; neither difference was" if tests[1:] else "; this difference was not"
    verdict = "" if any(test.is_significant for test in tests) else f"{verdict} significant"
    metric = subject.metric(tests[0].metric)
    return f"Compared with {NULL_MODEL}, the {metric} was {series(gains)}{verdict}."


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
    unit = f" in {unit}" if (unit := subject.unit(metric)) else ""
    caption = f"{opening(subject.metric(metric))}{at}{unit} (95% CI) of {which}."
    best = "Lowest" if study.run.lower_is_better else "Highest"
    note = (
        f"{ranking.TIED} {best} {subject.metric(metric)}{' in the column' * bool(titles[1:])}, or "
        "not significantly different from it (Hsu's method)."
    )
    return Listing(study.tested[0].file("rivals"), caption, rows, columns, rows, note=note)
