"""The short report's results: the reported config on each board, its rivals, and its features."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from bench.report import standings, verdict, wording
from bench.report.board import BASELINE
from bench.report.cohorts import has_event
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Listing, Paragraph, Picture, paragraph
from bench.report.document.tables import Numeral
from bench.report.rows import Columns, Row, cell, fetch, grouped, values
from bench.report.sections import clinical, equations, explanations, own_importances, recalibration
from bench.report.study import Study

# Of those that an outcome has, with the suite's own metric first.
METRICS = (
    "roc_auc", "harrell_c", "uno_c", "average_precision", "rmse", "mae", "r2", "brier",
    "scaled_brier", "integrated_brier", "oe_ratio", "calibration_slope", "ici", "sensitivity",
    "specificity", "precision", "npv", "accuracy",
)  # fmt: skip
MOST_CONFIGS = 5
MOST_CONTRASTS = 2
MOST_TERMS = 40
_OWN = {"model_importances": "member = model"}  # Not those of an ensemble's members.
_OPTIMISM = "Bootstrap, corrected for optimism"

_TESTED = """
SELECT count(*) AS n, count(*) FILTER ({event}) AS events
FROM cohort WHERE {data} AND row_id IN (SELECT row_id FROM splits WHERE {board})
"""


def metrics_of(study: Study) -> list[str]:
    """Return the metrics that the short report shows."""
    have = {row.metric for context in study.tested for row in study.scores(context.board)}
    wanted = dict.fromkeys([study.tested[0].board.metric, *METRICS])
    return [metric for metric in wanted if metric in have]


def performance(study: Study) -> Iterator[Block]:
    """Yield the reported config's metrics, with a column for each board."""
    first = study.tested[0]
    data, event = first.board.data, wording.event(first.board.data)
    lines: dict[str, dict[str, Row]] = {}  # By the line's name, and then the column's.

    def add(name: str, column: str, row: Row) -> None:
        lines.setdefault(name, {})[column] = row

    columns = []
    for context in study.tested:
        board, title = context.board, context.title
        query = _TESTED.format(
            event=has_event(board), data=board.data_condition, board=board.condition
        )
        (tested,) = fetch(board.connection, query)
        add(f"{board.unit.title()}s tested", title, Row(estimate=tested.n))
        if event:
            add(f"With {wording.outcome(data)}", title, Row(estimate=tested.events))
        columns.append(title)
        corrected = {}
        if board.design.kind == "bootstrap":
            shown = "metric, corrected AS estimate, ci_low, ci_high"
            corrected = grouped(context.of([study.config], "optimism", shown), "metric")
            columns += [_OPTIMISM] * bool(corrected)
        scores = grouped(study.scores(board), "metric")
        for metric in metrics_of(study):
            for row in sorted(scores.get(metric, []), key=lambda row: not row.is_primary):
                at = f" at {wording.time(data, row.horizon)}" if row.horizon else ""
                add(wording.metric_heading(metric) + at, title, row)
                for each in corrected.get(metric, []) * row.is_primary:
                    add(wording.metric_heading(metric) + at, _OPTIMISM, each)
    rows = _wide("measure", lines, list(dict.fromkeys(columns)))
    cells: Columns = {"Measure": cell("measure")}
    cells = {**cells, **{name: partial(_estimate, name) for name in columns}}
    caption = f"Performance of {study.config}, with 95% intervals."
    note = "Weighted, but for the counts." if data.weighted else ""
    yield Listing(first.file("performance"), caption, rows, cells, rows, note=note)
    yield from recalibration.sentence(study.tested[-1], study.config)


def _wide(key: str, lines: dict[str, dict[str, Row]], columns: list[str]) -> list[Row]:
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
    return wording.count(value) if isinstance(value, int) else standings.limits_cell(column)(row)


def rivals(study: Study) -> Iterator[Block]:
    """Yield the suite's metric for the best configs and those that it names, on each board."""
    assert study.deciding
    deciding, first = study.deciding, study.tested[0]
    names = [*values(deciding.ranked[:MOST_CONFIGS], "config"), *first.reported]
    names += [*values(deciding.named[:MOST_CONFIGS], "config"), BASELINE]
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
        return Numeral(standings.limits_cell(title)(row) + (standings.TIED if is_tied else " "))

    titles = [context.title for context in study.tested]
    columns: Columns = {"Config": cell("config"), **{t: partial(marked, t) for t in titles}}
    which = "the leading configs" if len(deciding.board.leaderboard) > len(lines) else "each config"
    caption = f"{wording.metric_heading(first.board.metric)} of {which}, with 95% intervals."
    if len(lines) > 1:
        rows = _wide("config", lines, titles)
        note = (
            f"{standings.TIED} The best in its column, or not significantly worse, allowing for "
            "all rivals."
        )
        yield Listing(first.file("rivals"), caption, rows, columns, rows, note=note)
    yield from _contrasts(study.panels[-1])


def _contrasts(context: SectionContext) -> Iterator[Block]:
    board = context.board
    wanted = "family = 'contrasts' AND is_default"
    order = "ORDER BY config_a, config_b, metric"
    rows = board.rows("comparisons", where=wanted, then=order) if context.board.contrasts else []
    rows.sort(key=lambda row: board.contrasts.index((row.config_a, row.config_b)))
    parts = [
        f"{row.config_a} minus {row.config_b} is "
        f"{wording.difference(row.difference, row.ci_low, row.ci_high)} in "
        f"{wording.metric_name(row.metric)} (adjusted p {wording.p_value(row.p_holm)})"
        for row in rows[:MOST_CONTRASTS]
    ]
    if parts:
        more = f"The supplement has all {len(rows)} declared contrasts." * (len(rows) > len(parts))
        yield paragraph(f"{wording.capital(board.setting)}, {'; '.join(parts)}.", more)
    yield from map(Paragraph, verdict.missing_contrasts(board)[:1] if board.contrasts else ())


def sites(study: Study) -> Iterator[Block]:
    own = (c for c in study.contexts if c.subject == [study.config] and not c.board.leaky)
    yield from _figure(block for context in own for block in clinical.sites(context))


def model(study: Study) -> Iterator[Block]:
    """Yield the reported config's coefficients and splines, or else its main features."""
    own = [c for c in study.contexts if c.subject == [study.config] and not c.board.leaky]
    alone = replace(study.tested[0], reported=(study.config,))
    blocks = list(equations.equations(alone))
    if table := next((block for block in blocks if isinstance(block, Listing)), None):
        columns = {**table.columns, "Coefficient": cell("coefficient", wording.measure)}
        yield replace(
            table,
            name=alone.file("model"),
            columns=columns,
            preview=table.rows[:MOST_TERMS],
            note="The supplement has the unrounded equation.",
        )
        yield from map(Paragraph, _proportionality(alone))
        yield from _figure(blocks)
        return
    sections: dict[str, Callable[[SectionContext], Iterable[Block]]] = {
        "importances": explanations.explanations,
        "model_importances": own_importances.own_importances,
    }
    for view, write in sections.items():
        for context in own:
            leads = context.found_in(view)[:1] == [study.config]
            if leads and (figure := _figure(write(replace(context, in_full=True)))):
                if study.config not in context.found_in(view, _OWN.get(view, "true")):
                    yield Paragraph(
                        "The reported ensemble has no importances, so these are another config's."
                    )
                yield from figure
                return


def _proportionality(context: SectionContext) -> Iterator[str]:
    for row in context.of(context.subject, "proportional_hazards", "p_value", "term = 'global'"):
        yield f"The global test of proportional hazards has p {wording.p_value(row.p_value)}."


def _figure(blocks: Iterable[Block]) -> list[Block]:
    """Return the first figure, if there is one."""
    return next(([block] for block in blocks if isinstance(block, Picture)), [])


def winners(study: Study) -> Iterator[Block]:
    """Yield each board's size and winner, for a study of several data sets."""
    rows = [
        Row(
            **vars(winner),
            board=board.name,
            size=board.data.n_rows - board.data.n_external,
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
        f"{wording.metric_heading(study.run.metric)} (95% CI)": standings.estimate_cell,
        "Corrected for the choice": lambda row: wording.estimate(
            row.corrected_estimate, row.corrected_low, row.corrected_high
        ),
    }
    caption = "The winner on each data set. Rows are those outside any external file."
    yield Listing("winners", caption, rows, columns, rows)
