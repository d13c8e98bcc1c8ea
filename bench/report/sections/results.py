"""The short report's results: the reported config's scores, its rivals and its features."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from bench.report import ranking, verdict, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Listing, Paragraph, Picture, paragraph
from bench.report.document.tables import Numeral
from bench.report.rows import Columns, Row, cell, grouped, values, with_columns
from bench.report.sections import equations, explanations, own_importances, recalibration, subgroups
from bench.report.study import Study
from bench.results.board import BASELINE
from bench.results.cohorts import read_tested_size
from bench.results.comparisons import read_contrasts
from bench.results.equations import read_proportionality_tests
from bench.results.explanations import (
    read_configs_with_importances,
    read_configs_with_model_importances,
)
from bench.results.query import R
from bench.results.resampling import read_optimism
from bench.results.scores import Score

# Of those that an outcome has, with the suite's own metric first.
METRICS = (
    "roc_auc", "harrell_c", "uno_c", "average_precision", "rmse", "mae", "r2", "brier",
    "scaled_brier", "integrated_brier", "oe_ratio", "calibration_slope", "ici", "sensitivity",
    "specificity", "precision", "npv", "accuracy",
)  # fmt: skip
MAX_CONFIGS = 5
MAX_CONTRASTS = 2
_OPTIMISM = "Bootstrap, corrected for optimism"


def metrics_of(study: Study) -> list[str]:
    """Return the metrics that the short report shows."""
    have = {row.metric for context in study.tested for row in study.scores(context.board)}
    board = study.tested[0].board
    declared = [name for name, each in board.metrics.items() if each.definition]
    wanted = dict.fromkeys([board.metric, *declared, *METRICS])
    return [metric for metric in wanted if metric in have]


def performance(study: Study) -> Iterator[Block]:
    """Yield a table of the reported config's metrics, with a column for each validation design."""
    first = study.tested[0]
    data = first.board.data
    lines: dict[str, dict[str, Row | Score]] = {}  # By the line's name, and then the column's.

    def add(name: str, column: str, row: Row | Score) -> None:
        lines.setdefault(name, {})[column] = row

    columns = []
    for context in study.tested:
        board, title = context.board, context.title
        tested = read_tested_size(board)
        add(f"{board.unit.title()}s tested", title, Row(estimate=tested.rows))
        if data.predicts_risk:
            add(f"With {wording.outcome(data)}", title, Row(estimate=tested.events))
        columns.append(title)
        optimism = read_optimism(board, [study.config]) if board.design.kind == "bootstrap" else []
        corrected = {row.metric: with_columns(row, estimate=row.corrected) for row in optimism}
        if corrected:
            columns.append(_OPTIMISM)
        scores = grouped(study.scores(board), "metric")
        for metric in metrics_of(study):
            for row in sorted(scores.get(metric, []), key=lambda row: not row.is_primary):
                at = f" at {wording.time(data, row.horizon)}" if row.horizon else ""
                add(wording.metric_heading(metric) + at, title, row)
                if row.is_primary and metric in corrected:
                    add(wording.metric_heading(metric) + at, _OPTIMISM, corrected[metric])
    rows = _wide("measure", lines, list(dict.fromkeys(columns)))
    cells: Columns = {"Measure": cell("measure")}
    cells = {**cells, **{name: partial(_estimate, name) for name in columns}}
    caption = f"Performance of {study.config}, with 95% CIs."
    note = "Metrics use sampling weights; counts do not." if data.weighted else ""
    yield Listing(first.file("performance"), caption, rows, cells, rows, note=note)
    yield from recalibration.sentence(study.tested[-1], study.config)


def _wide(key: str, lines: dict[str, dict[str, R]], columns: list[str]) -> list[Row]:
    """Turn `lines`, scores by row name and column name, into rows of estimates and CI limits."""
    rows = []
    for name, cells in lines.items():
        row: dict[str, object] = {key: name}
        for column in columns:
            for end, field in (("", "estimate"), ("_low", "ci_low"), ("_high", "ci_high")):
                row[column + end] = getattr(cells.get(column), field, None)
        rows.append(Row(**row))
    return rows


def _estimate(column: str, row: Row) -> Numeral:
    value = getattr(row, column)
    return wording.count(value) if isinstance(value, int) else ranking.limits_cell(column)(row)


def rivals(study: Study) -> Iterator[Block]:
    """Yield a table that compares the leading configs, with a column for each validation design.

    It also has the baseline, and the configs that the suite's claims and contrasts name.
    """
    assert study.deciding
    deciding, first = study.deciding, study.tested[0]
    names = [*values(deciding.ranked[:MAX_CONFIGS], "config"), *first.reported]
    names += [*values(deciding.named[:MAX_CONFIGS], "config"), BASELINE]
    lines = {
        name: found
        for name in names
        if (
            found := {
                c.title: r for c in study.tested for r in c.board.leaderboard if r.config == name
            }
        )
    }

    def marked(title: str, row: Row) -> Numeral:
        is_tied = getattr(lines[row.config].get(title), "tied_with_best", False)
        return Numeral(ranking.limits_cell(title)(row) + (ranking.TIED if is_tied else " "))

    titles = [context.title for context in study.tested]
    columns: Columns = {"Config": cell("config"), **{t: partial(marked, t) for t in titles}}
    which = "the leading configs" if len(deciding.board.leaderboard) > len(lines) else "each config"
    caption = f"{wording.metric_heading(first.board.metric)} of {which}, with 95% CIs."
    if len(lines) > 1:
        rows = _wide("config", lines, titles)
        note = (
            f"{ranking.TIED} The best in its column, or not significantly worse, allowing for "
            "all rivals."
        )
        yield Listing(first.file("rivals"), caption, rows, columns, rows, note=note)
    yield from _contrasts(study.panels[-1])


def _contrasts(context: SectionContext) -> Iterator[Block]:
    board = context.board
    rows = read_contrasts(board)
    rows.sort(key=lambda row: board.contrasts.index((row.config_a, row.config_b)))
    parts = [
        f"{row.config_a} minus {row.config_b} is "
        f"{wording.difference(row.difference, row.ci_low, row.ci_high)} in "
        f"{wording.metric_name(row.metric)} (adjusted p {wording.p_value(row.p_holm)})"
        for row in rows[:MAX_CONTRASTS]
    ]
    if parts:
        more = (
            f"The supplement has all {len(rows)} declared contrasts."
            if len(rows) > len(parts)
            else ""
        )
        yield paragraph(f"{wording.capital(board.design.setting)}, {'; '.join(parts)}.", more)
    yield from map(Paragraph, verdict.missing_contrasts(board)[:1] if board.contrasts else ())


def sites(study: Study) -> Iterator[Block]:
    own = (c for c in study.contexts if c.subject == [study.config] and not c.board.leaky)
    yield from _figure(block for context in own for block in subgroups.sites(context))


def model(study: Study) -> Iterator[Block]:
    """Yield the reported config's effects and splines, or else its main features."""
    own = [c for c in study.contexts if c.subject == [study.config] and not c.board.leaky]
    alone = replace(study.tested[0], reported=(study.config,))
    if blocks := equations.main_text(alone, study.config):
        yield from (blocks[0], *map(Paragraph, _proportionality(alone)), *blocks[1:])
        return
    for context in own:
        if study.config not in read_configs_with_importances(context.board):
            continue
        if figure := _figure(explanations.explanations(replace(context, in_full=True))):
            yield from figure
            return
    for context in own:
        board = context.board
        if study.config not in read_configs_with_model_importances(board, members_too=True):
            continue
        if figure := _figure(own_importances.own_importances(replace(context, in_full=True))):
            if study.config not in read_configs_with_model_importances(board, members_too=False):
                yield Paragraph(
                    "The reported ensemble has no importances, so these are another config's."
                )
            yield from figure
            return


def _proportionality(context: SectionContext) -> Iterator[str]:
    for row in read_proportionality_tests(context.board, context.subject[0]):
        if row.term == "global":
            yield f"The global test of proportional hazards has p {wording.p_value(row.p_value)}."


def _figure(blocks: Iterable[Block]) -> list[Block]:
    """Return the first figure, if there is one."""
    return next(([block] for block in blocks if isinstance(block, Picture)), [])


def winners(study: Study) -> Iterator[Block]:
    """Yield a table of each data set's size and winner, for a study of several data sets."""
    rows = [
        with_columns(
            winner,
            board=board.name,
            size=board.data.n_development,
            features=board.data.n_features,
            outcome=wording.outcome(board.data),
            events=None if board.leaky else study.cohorts[board.dataset].events,
        )
        for board in study.boards
        if (winner := board.winner)
    ]
    if not rows:
        return
    columns: Columns = {
        "Data": cell("board"),
        "Rows": cell("size", wording.count),
        "Outcome": cell("outcome"),
        **({"With it": cell("events", wording.count)} if any(values(rows, "events")) else {}),
        "Features": cell("features", wording.count),
        "Config": cell("config"),
        f"{wording.metric_heading(study.run.metric)} (95% CI)": ranking.estimate_cell,
        "Corrected for the choice": lambda row: wording.estimate(
            row.corrected_estimate, row.corrected_low, row.corrected_high
        ),
    }
    caption = "The winner on each data set. Rows are those outside any external file."
    yield Listing("winners", caption, rows, columns, rows)
