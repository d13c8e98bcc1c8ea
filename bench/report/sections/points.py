"""The card of a points score, with its table of risks and what its simplicity costs."""

from collections.abc import Iterator

from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Listing, Paragraph, paragraph
from bench.report.naming import numbers
from bench.report.naming.grammar import opening
from bench.report.naming.models import model_names
from bench.report.points_card import INSTRUCTION, NOTE, PointsCard, percent
from bench.report.rows import grouped
from bench.results.board import StoredBoard
from bench.results.points import (
    read_cost,
    read_points_configs,
)

MAX_CARDS = 4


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
    found, model = PointsCard.read(board, config), model_names(board)(config)
    assert found
    names, risks = found.names, grouped(found.risks, "horizon")[found.risks[0].horizon]
    if not found.answers:
        everyone = f"every {board.person} a risk of {percent(risks[0].risk)}"
        yield Paragraph(f"No predictor earned points, so {model} gave {everyone}.")
        return
    rows, columns = found.items
    caption = f"Items of {model}, fitted on all development data. {INSTRUCTION}"
    items = Listing(context.file(f"points{suffix}"), caption, rows, columns, rows, note=NOTE)
    rows, columns = found.totals
    caption = f"The risk of {names.outcome} for each total of {model}."
    totals = Listing(context.file(f"points-risks{suffix}"), caption, rows, columns, rows)
    span = (
        f"With {model} ({items.ref}), {names.predicted} rose from {percent(risks[0].risk)} at 0 "
        f"points to {percent(risks[-1].risk)} at {risks[-1].total} ({totals.ref})."
    )
    yield from (paragraph(span, _cost(board, config)), items, totals)
