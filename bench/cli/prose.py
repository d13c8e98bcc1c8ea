"""Prints tables with sentences between them, fitted to the terminal or escaped for pasting."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from bench.report.document import text
from bench.report.document.prose import Item as Item
from bench.report.document.prose import passage
from bench.report.document.tables import (
    ANSI_BOLD,
    GAP,
    Ruled,
    Strong,
    Tabular,
    column_widths,
    escaped,
    padded,
)

MAX_TEXT_WIDTH = 100
MIN_NAME_WIDTH = 12
MAX_WRAPPED_ROWS = 50  # rich takes 0.3 ms a row, which would slow a long listing.


def print_items(items: Iterable[Item], format: str) -> None:
    """Print tables and sentences in a format for people: table, markdown or latex."""
    if format != "table":
        sys.stdout.write(passage(items, format))
        return
    width = shutil.get_terminal_size().columns
    parts = []
    for item in items:
        if isinstance(item, Tabular):
            parts.append(_fitted(item, width))
        elif any(item):
            parts.append("".join(f"{_sentence(each, width)}\n" for each in item if each))
    sys.stdout.write("\n".join(parts))


def _sentence(sentence: str, width: int) -> str:
    return textwrap.fill(
        text.printable(sentence),
        min(width, MAX_TEXT_WIDTH),
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _line_width(widths: list[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _bold_cells(rows: list[Sequence[object]]) -> set[tuple[int, int]]:
    cells = ((i, k, cell) for i, row in enumerate(rows) for k, cell in enumerate(row))
    return {(i, k) for i, k, cell in cells if isinstance(cell, Strong)}


def _fitted(table: Tabular, width: int) -> str:
    """Fit a table to a width, by dropping optional columns and wrapping text but no number."""
    plain = list(table.rows)
    cells, right = escaped(Tabular(table.columns, plain), text.printable)
    bold = _bold_cells(plain) if sys.stdout.isatty() and "NO_COLOR" not in os.environ else set()
    widths = column_widths(cells)
    while len(widths) > (table.essential or len(widths)) and _line_width(widths) > width:
        widths.pop()
    header, *rows = (row[: len(widths)] for row in cells)
    ruled = {index for index, row in enumerate(plain) if isinstance(row[0], Ruled)}
    if len(rows) > MAX_WRAPPED_ROWS or _line_width(widths) <= width:
        heading, rule, *body = padded([header, *rows], right[: len(widths)], bold)
        body = [f"{rule}\n{line}" if index in ruled else line for index, line in enumerate(body)]
        return "".join(f"{line}\n" for line in [heading, rule, *body])

    from rich.align import Align
    from rich.console import Console
    from rich.rule import Rule
    from rich.table import Column, Table
    from rich.text import Text

    widest = max(range(len(widths)), key=lambda column: (not right[column], widths[column]))
    spare = 0 if right[widest] else max(widths[widest] - MIN_NAME_WIDTH, 0)
    columns = (Column(no_wrap=index != widest, overflow="fold") for index in range(len(widths)))
    grid = Table.grid(*columns, padding=(0, len(GAP)))
    for index, row in enumerate([header, *rows], -1):
        # A Text is never read as markup.
        texts = (Text(cell, "bold" if (index, k) in bold else "") for k, cell in enumerate(row))
        pairs = zip(texts, right, strict=False)
        grid.add_row(*(Align.right(cell) if flush else cell for cell, flush in pairs))
        if row is header or index + 1 in ruled:
            grid.add_row(*(Rule(characters="-") for _ in row))
    console = Console(width=max(width, _line_width(widths) - spare), height=1, legacy_windows=False)
    lines = (
        "".join(ANSI_BOLD.format(s.text) if s.style and s.style.bold else s.text for s in line)
        for line in console.render_lines(grid)
    )
    return "".join(f"{line.rstrip()}\n" for line in lines)
