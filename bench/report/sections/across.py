"""Ranks over several data sets."""

from collections.abc import Iterator
from functools import partial

from bench.report import wording
from bench.report.board import StoredBoard
from bench.report.document.blocks import Block, Picture
from bench.report.document.text import file_name
from bench.report.figures import ranks
from bench.report.rows import among, fetch, grouped

MOST_DRAWN = 15


def across_datasets(boards: list[StoredBoard]) -> Iterator[Block]:
    if len({board.dataset for board in boards if not board.leaky}) < 2:
        return
    rows = fetch(
        boards[0].connection,
        f"""SELECT validation, factor, name, mean_rank, f.datasets, p_value, critical_difference
        FROM mean_ranks JOIN friedman f USING (run_id, validation, factor)
        WHERE run_id = {boards[0].run_id} AND {among("validation", (b.validation for b in boards))}
        ORDER BY validation, factor, mean_rank, name""",
    )
    for validation, of_design in grouped(rows, "validation").items():
        factors = grouped(of_design, "factor")
        # Whole configs are drawn when they are few. Otherwise their models and resamplers are.
        few = len(factors.get("config", ())) <= MOST_DRAWN
        for factor, part in factors.items():
            if (factor == "config") == few:
                caption = (
                    f"Mean ranks of the {factor}s over {part[0].datasets} data sets. A bar joins "
                    "those that Nemenyi's test cannot tell apart. Friedman's p is "
                    f"{wording.p_value(part[0].p_value)}. Both need many independent data sets."
                )
                caption += f" These are the best of {len(part)}." * (len(part) > MOST_DRAWN)
                name = f"ranks--{file_name(validation)}--{factor}s"
                yield Picture(name, caption, partial(ranks.critical_difference, part[:MOST_DRAWN]))
