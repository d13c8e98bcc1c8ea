"""The importances or coefficients that a model reports, beside each feature's shift in risk."""

from collections.abc import Iterator

from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.figures import attributions
from bench.report.naming.data import DataNames
from bench.report.rows import Row, cell, with_columns
from bench.results.explanations import (
    read_configs_with_model_importances,
    read_model_importances,
    read_risk_shifts,
)
from bench.results.withheld import read_withheld

MAX_FEATURES = 12


def own_importances(context: SectionContext) -> Iterator[Block]:
    having = context.in_order(read_configs_with_model_importances(context.board, members_too=False))
    subjects = [config for each in context.close_ups for config in each.subject if config in having]
    for close_up, config in zip(context.close_ups, subjects or having[:1], strict=False):
        yield from _importances(close_up, config)


def _importances(context: SectionContext, config: str) -> Iterator[Block]:
    board = context.board
    is_of_several = board.data.predicts_classes and not board.data.predicts_risk
    if not (stored := read_model_importances(board, config)):
        return
    shifts = read_risk_shifts(board, config)
    withheld = read_withheld(context.board)
    kind = stored[0].kind
    levels = withheld.levels if kind == "coefficient" else {}
    firsts = {(feature, each[0]) for feature, each in levels.items() if len(each) == 2}
    shifts = [row for row in shifts if (row.feature, row.contrast) not in firsts]
    largest = {row.feature: row for row in shifts if not withheld.hides(row.feature, row.contrast)}
    rows = [with_columns(row, contrast=None, shift=None) for row in stored]
    for row in rows:
        if shift := largest.get(row.feature):
            row.contrast, row.shift = shift.contrast, shift.shift
        if len(levels.get(row.feature, ())) > 2:  # It is that of another level in each fold.
            row.importance = None
    rows.sort(key=lambda row: row.importance is None)
    sizes = (
        " Each is the largest absolute value over the classes."
        if is_of_several and kind == "coefficient"
        else ""
    )
    columns = {"Feature": cell("feature"), kind.title(): cell("importance", wording.measure)}
    caption = f"The {kind}s that {config} reports itself, as means over folds.{sizes}"
    if kind == "coefficient":
        caption += (
            " They are of the scaled columns where there is a scaler, and penalised unless the "
            "model's penalty is off, so they are not an equation's. A category of over two levels "
            "has no single one. A spline's is the slope of a line that varies as much as its "
            "curve, with the sign of its overall trend. Interactions are left out."
        )
    if largest:
        columns |= {"Contrast": cell("contrast"), "Shift in risk": cell("shift", wording.signed)}
        caption += (
            f" The shift is the mean predicted risk of the {context.board.person}s in the "
            "contrast, minus that of the rest. It is no causal effect."
        )
    yield from context.listing("model-importances", caption, rows, columns, rows[:MAX_FEATURES])
    panels = {"importance": kind.title()} | ({"shift": "Shift in risk"} if largest else {})
    drawn = [
        Row(name=_name(row, context.names), panel=panel, value=getattr(row, column))
        for column, panel in panels.items()
        for row in rows[:MAX_FEATURES]
    ]
    caption = f"The largest {kind}s in {context.models(config)}, averaged over folds.{sizes}"
    if kind == "importance":
        caption += " Importance measures how much the trees use a predictor."
    if largest:
        caption += " The shift is the change in mean risk with higher values, or the level named."
    yield from context.picture("model-importances", caption, attributions.bar_panels, drawn)


def _name(row: Row, names: DataNames) -> str:
    name = names.heading(row.feature)
    ordered = row.contrast in (None, "higher", "above the mean")
    return name if ordered else f"{name} ({row.contrast})"
