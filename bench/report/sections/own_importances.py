"""The importances or coefficients that a model reports, beside each feature's shift in risk."""

from collections.abc import Iterator

from bench.privacy import FEWEST_PATIENTS
from bench.report import target, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.figures import attributions
from bench.report.rows import Row, cell

MOST_FEATURES = 12


def own_importances(context: SectionContext) -> Iterator[Block]:
    having = context.found_in("model_importances", "member = model")
    subjects = [config for each in context.close_ups for config in each.subject if config in having]
    for close_up, config in zip(context.close_ups, subjects or having[:1], strict=False):
        yield from _importances(close_up, [config])


def _importances(context: SectionContext, configs: list[str]) -> Iterator[Block]:
    board = context.board
    is_of_several = target.has(board, "calls") and not target.has(board, "risks")
    rows = context.of(
        configs,
        "model_importances",
        f"feature, kind, avg({'abs' * is_of_several}(value)) AS importance",
        "value IS NOT NULL",
        "GROUP BY ALL ORDER BY round(abs(importance), 12) DESC, feature",
    )
    if not rows:
        return
    shifts = context.of(
        configs,
        "risk_shifts",
        "feature, contrast, shift",
        f"least(patients, other_patients) >= {FEWEST_PATIENTS}",
        "ORDER BY round(abs(shift), 12), contrast",
    )
    withheld = context.withheld
    kind = rows[0].kind
    levels = withheld.levels if kind == "coefficient" else {}
    firsts = {(feature, each[0]) for feature, each in levels.items() if len(each) == 2}
    shifts = [row for row in shifts if (row.feature, row.contrast) not in firsts]
    largest = {row.feature: row for row in shifts if not withheld.hides(row.feature, row.contrast)}
    for row in rows:
        shift = largest.get(row.feature, Row(contrast=None, shift=None))
        row.contrast, row.shift = shift.contrast, shift.shift
        if len(levels.get(row.feature, ())) > 2:  # It is that of another level in each fold.
            row.importance = None
    rows.sort(key=lambda row: row.importance is None)
    sizes = " Each is the size of the classes' largest." * (is_of_several and kind == "coefficient")
    columns = {"Feature": cell("feature"), kind.title(): cell("importance", wording.measure)}
    caption = f"The {kind}s that {configs[0]} reports itself, as means over folds.{sizes}"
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
            " The shift is the mean predicted risk of the patients in the contrast, minus that of "
            "the rest. It is no causal effect."
        )
    yield from context.listing("model-importances", caption, rows, columns, rows[:MOST_FEATURES])
    panels = {"importance": kind.title()} | ({"shift": "Shift in risk"} if largest else {})
    drawn = [
        Row(name=_name(row, board.labels), panel=panel, value=getattr(row, column))
        for column, panel in panels.items()
        for row in rows[:MOST_FEATURES]
    ]
    caption = f"The largest {kind}s of {configs[0]}, as means over folds.{sizes}"
    if kind == "importance":
        caption += (
            " An importance is the library's own measure of how much the trees use a feature."
        )
    caption += " The shift is that of the higher values, or of the level named." * bool(largest)
    yield from context.picture("model-importances", caption, attributions.bar_panels, drawn)


def _name(row: Row, labels: dict[str, str]) -> str:
    name = labels.get(row.feature, str(row.feature))
    ordered = row.contrast in (None, "higher", "above the mean")
    return name if ordered else f"{name} ({row.contrast})"
