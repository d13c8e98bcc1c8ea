"""A benchmark's result: scores and ranks over several data sets."""

from collections.abc import Iterator
from functools import partial

from bench.report.across import Across, designs, friedman
from bench.report.document.blocks import Block, Listing, Picture, paragraph
from bench.report.document.text import file_name
from bench.report.figures import ranks
from bench.results.board import StoredBoard

MAX_SHOWN = 15


def across_datasets(boards: list[StoredBoard]) -> Iterator[Block]:
    """Yield each design's finding, its table of configs by data sets, and its diagram."""
    for across in designs(boards):
        if rows := across.rows():
            name = f"across--{file_name(across.boards[0].validation)}"
            head = across.rows(MAX_SHOWN)
            table = Listing(name, across.title, rows, across.columns, head, note=across.note)
            figures = [_diagram(across, "config")] if across.ranked else []
            where = "".join(f", and {figure.ref} the ranks" for figure in figures)
            yield paragraph(across.finding, across.omissions, f"{table.ref} has the scores{where}.")
            yield table
            yield from figures


def by_step(boards: list[StoredBoard]) -> Iterator[Block]:
    """Yield the diagrams of models and of resamplers, where those are not just the configs."""
    for across in designs(boards):
        for factor in ("model", "resampler"):
            if 0 < len(across.ranks.get(factor, ())) < len(across.ranked):
                yield _diagram(across, factor)


def _diagram(across: Across, factor: str) -> Picture:
    rows = across.ranks[factor]
    caption = (
        f"Mean ranks of the {factor}s over {rows[0].datasets} data sets. A bar joins those that "
        f"do not differ significantly by Nemenyi's test. {friedman(rows)} Both tests need many "
        "independent data sets."
    )
    if factor != "config":
        caption += f" The {factor}s are compared on the configs that differ in nothing else."
    if across.omissions:
        caption += f" {across.omissions}"
    if len(rows) > MAX_SHOWN:
        caption += f" These are the best of {len(rows)}."
    name = f"ranks--{file_name(across.boards[0].validation)}--{factor}s"
    return Picture(name, caption, partial(ranks.critical_difference, rows[:MAX_SHOWN]))
