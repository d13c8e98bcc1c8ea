"""Prints tables with sentences between them, fitted to the terminal or escaped for pasting."""

import shutil
import sys
import textwrap
from collections.abc import Iterable
from io import TextIOWrapper

from bench.report.document import text
from bench.report.document.tables import GAP, Tabular, display_width, flush_right, render, shown

Item = Tabular | list[str]  # A table, or sentences that stand together.

WIDEST_TEXT = 100
NARROWEST_NAME = 12


def print_items(items: Iterable[Item], format: str) -> None:
    """`format` is one for people: table, markdown or latex."""
    width = shutil.get_terminal_size().columns
    parts = []
    for item in items:
        if isinstance(item, Tabular):
            parts.append(render(_fitted(item, width) if format == "table" else item, format))
        elif sentences := [_sentence(each, format, width) for each in item if each]:
            parts.append(("\n" if format == "table" else "\n\n").join(sentences) + "\n")
    write(["\n".join(parts)])


def write(pieces: Iterable[str]) -> None:
    """A file or a pipe gets UTF-8. A terminal gets an escape for what it cannot show."""
    if isinstance(sys.stdout, TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    sys.stdout.writelines(pieces)


def _sentence(sentence: str, format: str, width: int) -> str:
    if format != "table":
        return text.markdown(sentence) if format == "markdown" else text.latex(sentence)
    return textwrap.fill(
        text.printable(sentence),
        min(width, WIDEST_TEXT),
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _fitted(table: Tabular, width: int) -> Tabular:
    """Spare columns are dropped, then the widest text is wrapped. No number is ever cut."""
    rows = [list(row) for row in table.rows]
    widths = [
        max(display_width(text.printable(shown(cell))) for cell in column) + len(GAP)
        for column in zip(table.columns, *rows, strict=True)
    ]
    while len(widths) > (table.essential or len(widths)) and sum(widths) - len(GAP) > width:
        widths.pop()
    rows = [row[: len(widths)] for row in rows]
    numeric = flush_right(Tabular(table.columns[: len(widths)], rows))
    if sum(widths) - len(GAP) > width and not all(numeric):
        widest = max(range(len(widths)), key=lambda column: (not numeric[column], widths[column]))
        room = max(NARROWEST_NAME, width - sum(widths) + widths[widest])
        rows = [line for row in rows for line in _wrapped(row, widest, room)]
    return Tabular(table.columns[: len(widths)], rows)


def _wrapped(row: list[object], column: int, room: int) -> list[list[object]]:
    cell = text.printable(shown(row[column]))
    if len(cell) <= room:
        return [row]
    first, *rest = textwrap.wrap(cell, room, subsequent_indent="  ")
    blank: list[object] = [None] * len(row)
    lines = [(row, first), *((blank, line) for line in rest)]
    return [[*cells[:column], line, *cells[column + 1 :]] for cells, line in lines]
