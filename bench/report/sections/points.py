"""The card of a points score, with its table of risks and what its simplicity costs."""

from collections.abc import Iterator
from decimal import Decimal

from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Listing, Paragraph, paragraph
from bench.report.document.tables import Numeral
from bench.report.naming import numbers
from bench.report.naming.data import DataNames, data_names
from bench.report.naming.grammar import opening
from bench.report.naming.models import model_names
from bench.report.rows import Columns, Row, cell, grouped, values
from bench.results.board import StoredBoard
from bench.results.points import (
    Answer,
    read_answers,
    read_cost,
    read_points_configs,
    read_total_risks,
)

MAX_CARDS = 4
_MARK = "*"


def cards(context: SectionContext) -> Iterator[Block]:
    """Yield the card of each of the best points scores, for the supplement."""
    configs = context.distinct(context.in_order(read_points_configs(context.board)))
    for number, config in enumerate(configs[:MAX_CARDS] if context.in_full else (), start=1):
        yield from _card(context, config, f"-{number}" if number > 1 else "")


def card(context: SectionContext) -> Iterator[Block]:
    """Yield the card of the reported points score or else of the best, if the suite has one."""
    configs = read_points_configs(context.board)
    ranked = [*context.subject, *(row.config for row in context.board.ranked)]
    for config in [name for name in ranked if name in configs][:1]:
        yield from _card(context, config, "-main")


def _cost(board: StoredBoard, config: str) -> str:
    """Say how a points score compares with the best model that is not one."""
    if not (test := read_cost(board, config)) or test.difference is None:
        return ""
    models = model_names(board)
    size, interval = numbers.difference(test.difference, test.ci_low, test.ci_high)
    details = [interval, "" if test.p_value is None else numbers.p_value(test.p_value)]
    inside = "; ".join(filter(None, details))
    return (
        f"{opening(board.design.setting)}, the {numbers.metric(board.metric, board.is_clinical)} "
        f"of {models(config)} was {size} than that of the best other model, {models(test.config_b)}"
        f"{f' ({inside})' if inside else ''}."
    )


def _card(context: SectionContext, config: str, suffix: str) -> Iterator[Block]:
    board = context.board
    names, model = data_names(board), model_names(board)(config)
    features = grouped(read_answers(board, config), "feature")
    risks = read_total_risks(board, config)
    lowest, highest = risks[0], grouped(risks, "horizon")[risks[0].horizon][-1]
    if not features:
        everyone = f"every {board.person} a risk of {numbers.percent(lowest.risk)}"
        yield Paragraph(f"No predictor earned points, so {model} gave {everyone}.")
        return

    lines = [line for answers in features.values() for line in _lines(answers, names)]
    columns: Columns = {
        "Predictor": lambda line: names.heading(line.feature) if line.is_first else "",
        "Value": lambda line: line.value + (_MARK if line.if_missing else ""),
        "Points": cell("points"),
    }
    caption = f"The card of {model}. Add up the points for each predictor."
    note = f"{_MARK} Also for a missing value, or a category that is not listed."
    items = Listing(context.file(f"points{suffix}"), caption, lines, columns, lines, note=note)

    totals = [
        Row(total=total, **{_column(row.horizon): row.risk for row in own})
        for total, own in grouped(risks, "total").items()
    ]
    by_time = {
        "Risk" if time is None else f"Risk by {names.time(time)}": cell(_column(time), _percent)
        for time in grouped(risks, "horizon")
    }
    caption = f"The risk of {names.outcome} for each total of {model}."
    columns = {"Total points": cell("total"), **by_time}
    table = Listing(context.file(f"points-risks{suffix}"), caption, totals, columns, totals)

    span = (
        f"With {model} ({items.ref}), {names.predicted} rose from {numbers.percent(lowest.risk)} "
        f"at 0 points to {numbers.percent(highest.risk)} at {highest.total} ({table.ref})."
    )
    yield from (paragraph(span, _cost(board, config)), items, table)


def _lines(answers: list[Answer], names: DataNames) -> Iterator[Row]:
    """Yield one feature's lines of a card. Levels with equal points share a line."""
    feature, if_missing = answers[0].feature, answers[0].points_if_missing
    if answers[0].level is None:
        lines = [(_band(answer), answer.points) for answer in answers]
    else:
        by_points = grouped(sorted(answers, key=lambda answer: answer.points), "points")
        levels = level_names(names, feature, values(answers, "level"))
        lines = [
            ("; ".join(dict.fromkeys(levels[answer.level] for answer in own)), points)
            for points, own in by_points.items()
        ]
    for place, (value, points) in enumerate(lines):
        flags = {"if_missing": points == if_missing, "is_first": not place}
        yield Row(feature=feature, value=value, points=points, **flags)


def _band(answer: Answer) -> str:
    if answer.at_least is None:
        return f"Under {exact(answer.below or 0)}"
    end = "or more" if answer.below is None else f"to under {exact(answer.below)}"
    return f"{exact(answer.at_least)} {end}"


def level_names(names: DataNames, feature: str, levels: list[str | None]) -> dict[str | None, str]:
    """Name a feature's levels. The 0 and 1 of something that is absent or present are words."""
    if {*levels} == {"0", "1"} and names.having(feature, "1") == names.feature(feature):
        return {"0": "No", "1": "Yes"}
    return {level: names.level(feature, level) for level in levels if level}


def exact(value: float) -> str:
    """Write a round number in full. One under 10,000 has no comma, as it may be a year."""
    digits = Decimal(repr(value + 0.0)).normalize()
    return f"{digits:{',' if abs(value) >= 10_000 else ''}f}".replace("-", "−")


def _column(horizon: float | None) -> str:
    return "risk" if horizon is None else f"risk_{horizon:.12g}"


def _percent(risk: float) -> Numeral:
    return wording.percent(risk, 1)
