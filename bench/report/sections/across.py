"""The supplement's scores and ranks over several data sets."""

from collections.abc import Iterator

from bench.report.across import pictures
from bench.report.across.ranking import Ranking, rankings
from bench.report.across.table import PaperTable
from bench.report.document.blocks import Block, Listing
from bench.report.document.text import file_name
from bench.results.board import BASELINE, StoredBoard


def all_scores(ranking: Ranking) -> Listing:
    """Return the table with a row for every config, and a column for every data set."""
    table = PaperTable(ranking, methods_in_rows=True)
    name, rows = f"across--{file_name(ranking.boards[0].validation)}", table.rows
    shown = [*ranking.top(pictures.MAX_SHOWN), BASELINE]
    head = [row for row in rows if row.config in shown]
    return Listing(name, table.title, rows, table.columns, head, note=table.note)


def in_detail(boards: list[StoredBoard]) -> Iterator[Block]:
    """Yield each design's table of configs by data sets, and the figures of the configs."""
    for ranking in rankings(boards):
        if ranking.scores:
            yield all_scores(ranking)
            yield from pictures.pictures(ranking).values()
