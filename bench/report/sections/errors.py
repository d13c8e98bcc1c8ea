"""The section on misclassified patients, who are described only as groups."""

from collections.abc import Iterator

from bench.errors import counted
from bench.privacy import MIN_PATIENTS
from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Paragraph
from bench.report.rows import cell
from bench.results.clinical import read_error_profiles, read_hard_rows
from bench.results.withheld import read_withheld

MAX_FEATURES = 15
KINDS = ("True positives", "Missed", "False alarms", "True negatives")


def errors(context: SectionContext) -> Iterator[Block]:
    if not (context.board.data.predicts_classes and context.subject):
        return
    classes = read_hard_rows(context.board)
    shares = "; ".join(
        f"{row.hard:,} of the {row.patients:,} in class {row.actual}" for row in classes
    )
    yield Paragraph(
        f"Most configs get the same {counted(sum(row.hard for row in classes), 'test row')} "
        f"wrong: {shares}."
    )
    for close_up in context.close_ups if context.board.data.predicts_risk else ():
        yield from _profiles(close_up)


def _profiles(context: SectionContext) -> Iterator[Block]:
    rows = read_error_profiles(context.board, context.subject[0], MAX_FEATURES)
    rows = [row for row in rows if row.feature not in read_withheld(context.board).people]
    columns = {kind: cell(kind.lower().replace(" ", "_"), wording.measure) for kind in KINDS}
    caption = (
        f"The mean of each feature among the right and the wrong predictions of "
        f"{context.subject[0]}, for the features in which these differ most. A class is left out "
        f"if either of its means would be of under {MIN_PATIENTS} {context.board.person}s."
    )
    yield from context.listing("errors", caption, rows, {"Feature": cell("feature"), **columns})
