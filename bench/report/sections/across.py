"""Scores and ranks over two to four data sets. More have the report of `benchmark.py`."""

from collections.abc import Iterator

from bench.report.across import pictures, sentences
from bench.report.across.ranking import Ranking, rankings
from bench.report.across.table import PaperTable
from bench.report.document.blocks import Block, Listing, paragraph
from bench.report.document.text import file_name
from bench.results.board import BASELINE, StoredBoard


def across_datasets(boards: list[StoredBoard]) -> Iterator[Block]:
    """Yield each design's finding, its table of configs by data sets, and its diagram."""
    for ranking in rankings(boards):
        if ranking.scores:
            table = all_scores(ranking)
            figures = [pictures.diagram(ranking)] if ranking.ranks else []
            where = "".join(f", and {figure.ref} the ranks" for figure in figures)
            yield paragraph(
                sentences.finding(ranking),
                sentences.omissions(ranking),
                f"{table.ref} has the scores{where}.",
            )
            yield table
            yield from figures


def all_scores(ranking: Ranking) -> Listing:
    """Return the table with a row for every config, and a column for every data set."""
    table = PaperTable(ranking, methods_in_rows=True)
    name, rows = f"across--{file_name(ranking.boards[0].validation)}", table.rows
    shown = [*ranking.top(pictures.MAX_SHOWN), BASELINE]
    head = [row for row in rows if row.config in shown]
    return Listing(name, table.title, rows, table.columns, head, note=table.note)


def in_detail(boards: list[StoredBoard]) -> Iterator[Block]:
    """Yield the diagram of each axis that varies, and the other figures of the configs."""
    for ranking in rankings(boards):
        yield from map(pictures.diagram, ranking.axes)
        yield from (each for name, each in pictures.pictures(ranking).items() if name != "ranks")
