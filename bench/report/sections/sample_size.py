"""Whether the data set is large enough for its models."""

from collections.abc import Iterator

from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.document.text import listed
from bench.report.rows import Columns, cell, with_columns
from bench.results.data import read_required_sizes


def sample_size(context: SectionContext) -> Iterator[Block]:
    rows = [with_columns(r, models=listed(r.models)) for r in read_required_sizes(context.board)]
    if not rows:
        return
    columns: Columns = {
        "Models": cell("models"),
        "Parameters": cell("parameters", wording.count),
        **{
            f"For {name}": cell(f"for_{name}", wording.count)
            for name in ("shrinkage", "optimism", "precision", "spread")
            if getattr(rows[0], f"for_{name}") is not None
        },
        "Enough": lambda row: "yes" if row.patients >= row.required else "no",
    }
    whose = "" if context.board.data.predicts_values else "Cox and Snell's "
    caption = (
        f"The patients needed by Riley's criteria, against {rows[0].patients:,} for development. "
        f"{whose}R² is {wording.number(rows[0].r2)}, {rows[0].assumption}. The criteria are for "
        "regressions, and more flexible models need more."
    )
    yield from context.listing("sample-size", caption, rows, columns)
