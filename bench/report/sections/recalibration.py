"""The intercept and slope that a sigmoid recalibration learnt."""

from collections.abc import Iterator
from functools import partial

from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.document.tables import Numeral
from bench.report.naming import numbers
from bench.report.rows import Columns, cell, grouped
from bench.results.fits import Recalibration, read_recalibrations


def table(context: SectionContext) -> Iterator[Block]:
    """Yield a table of the recalibration intercepts and slopes of the best recalibrated configs."""
    rows = context.rows_of(read_recalibrations(context.board))
    shown = list(grouped(rows, "config"))[: len(context.tabled)]
    rows = [row for row in rows if row.config in shown]
    columns: Columns = {
        "Config": cell("config"),
        "Class or horizon": cell("output"),
        "Intercept": partial(_with_range, "intercept"),
        "Slope": partial(_with_range, "slope"),
    }
    caption = (
        "The sigmoid recalibration, which turns logit(p) into intercept + slope × logit(p). Each "
        "fold learns its own without its test rows; the table has their median and range. The "
        "model card has the final model's."
    )
    yield from context.listing("recalibration", caption, rows, columns)


def sentence(context: SectionContext, config: str) -> str:
    """State a config's recalibration intercept and slope, or return "" if it has none.

    If it has a pair for each class or horizon, the sentence refers to the supplement instead.
    """
    rows = [row for row in read_recalibrations(context.board) if row.config == config]
    if len(rows) != 1:
        return "The supplement gives the recalibration intercepts and slopes." if rows else ""
    intercept, slope = numbers.number(rows[0].intercept), numbers.number(rows[0].slope)
    over_folds = " (medians over the folds)" if rows[0].folds > 1 else ""
    return (
        f"The recalibration of the log odds had an intercept of {intercept} and a slope of "
        f"{slope}{over_folds}."
    )


def _with_range(name: str, row: Recalibration) -> Numeral:
    median, low, high = (
        wording.number(getattr(row, prefix + name)) for prefix in ("", "lowest_", "highest_")
    )
    return Numeral(f"{median} ({low} to {high})") if row.folds > 1 else median
