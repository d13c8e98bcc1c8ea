"""Prints tables with sentences between them, fitted to the terminal or escaped for pasting."""

import shutil
import sys
import textwrap
from collections.abc import Iterable

from bench.report.document import text
from bench.report.document.prose import Item as Item
from bench.report.document.prose import passage
from bench.report.document.tables import GAP, Tabular, column_widths, escaped, padded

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


def _fitted(table: Tabular, width: int) -> str:
    """Fit a table to a width, by dropping optional columns and wrapping text but no number."""
    cells, right = escaped(table, text.printable)
    widths = column_widths(cells)
    while len(widths) > (table.essential or len(widths)) and _line_width(widths) > width:
        widths.pop()
    header, *rows = (row[: len(widths)] for row in cells)
    if len(rows) > MAX_WRAPPED_ROWS:
        return "".join(f"{line}\n" for line in padded([header, *rows], right[: len(widths)]))

    from rich.align import Align
    from rich.console import Console
    from rich.rule import Rule
    from rich.table import Column, Table
    from rich.text import Text

    widest = max(range(len(widths)), key=lambda column: (not right[column], widths[column]))
    spare = 0 if right[widest] else max(widths[widest] - MIN_NAME_WIDTH, 0)
    columns = (Column(no_wrap=index != widest, overflow="fold") for index in range(len(widths)))
    grid = Table.grid(*columns, padding=(0, len(GAP)))
    for row in [header, *rows]:
        pairs = zip(map(Text, row), right, strict=False)  # A Text is never read as markup.
        grid.add_row(*(Align.right(cell) if flush else cell for cell, flush in pairs))
        if row is header:
            grid.add_row(*(Rule(characters="-") for _ in row))
    console = Console(width=max(width, _line_width(widths) - spare), height=1, legacy_windows=False)
    lines = ("".join(segment.text for segment in line) for line in console.render_lines(grid))
    return "".join(f"{line.rstrip()}\n" for line in lines)
