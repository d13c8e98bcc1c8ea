"""How often the prediction intervals of a continuous outcome hold the observed value."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.document.text import listed
from bench.report.rows import Columns, cell
from bench.results.clinical import read_coverage
from bench.results.subgroups import read_subgroup_coverage

_COLUMNS: Columns = {
    "Coverage (95% CI)": lambda row: wording.estimate(row.coverage, row.ci_low, row.ci_high),
    "Mean width": cell("width", wording.measure),
}


def overall(context: SectionContext) -> Iterator[Block]:
    rows = read_coverage(context.board, context.tabled)
    caption = "The 95% conformal prediction intervals: the share of test rows that they cover."
    columns = {"Config": cell("config"), **_COLUMNS}
    yield from context.listing("prediction-intervals", caption, rows, columns)


def by_subgroup(context: SectionContext, names: Mapping[str, str]) -> Iterator[Block]:
    """Yield a table of the prediction intervals' coverage in each subgroup.

    `names` maps the subgroups to show to their names in the report.
    """
    stored = read_subgroup_coverage(context.board, context.subject, names)
    rows = [replace(row, subgroup=names[row.subgroup]) for row in stored]
    caption = (
        f"The 95% prediction intervals of {listed(context.subject)}: the share of each "
        "subgroup's test rows that they cover."
    )
    columns = {"Subgroup": cell("subgroup"), **_COLUMNS}
    yield from context.listing("subgroup-prediction-intervals", caption, rows, columns)
