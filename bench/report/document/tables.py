"""Rows under a header, written as a terminal table, Markdown, LaTeX, CSV or JSON."""

import csv
import json
import math
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

from bench.report.document import text

GAP = "  "
ANSI_BOLD = "\x1b[1m{}\x1b[0m"
PAGE_LINE = 104  # Characters across 16 cm of a page, in small type.
LANDSCAPE_LINE = 150  # The same, across 23 cm.
MIN_TEXT_WIDTH = 18
SMALL_LATEX = r"\footnotesize\setlength{\tabcolsep}{4pt}"
BOLD_WIDTH = 1.15  # Of a bold digit in print, against a plain one.
LATEX_EM = 0.5  # A digit's width.
BEFORE_BRACKET = re.compile(r" (?=\([^(]*$)")  # Where a cell that is too long breaks first.
# These are read by programs, so they get unrounded numbers under the views' column names.
EXACT_FORMATS = ("csv", "json")


class Numeral(str):
    """A number formatted as text. It is right-aligned, and not escaped as a spreadsheet formula."""


class Indented(str):
    """A cell that belongs under the row above, as a category's level does."""


class Strong(str):
    """A cell in bold type."""


class StrongNumeral(Strong, Numeral):
    """A number in bold type."""


class Ruled(str):
    """The first cell of a row that has a rule above it, such as the start of a table's foot."""


@dataclass(frozen=True)
class Tabular:
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]  # CSV and JSON read them one at a time.
    essential: int | None = None  # A narrow terminal may drop the columns after this many.


def render(table: Tabular, format: str) -> str:
    return "".join(f"{line}\n" for line in FORMATS[format](table))


def shown(value: Any) -> str:
    """Return a value as people read it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    if isinstance(value, list | tuple | dict):
        return _json(value)
    return str(value)


def flush_right(table: Tabular) -> list[bool]:
    """Return whether each column holds numbers only."""
    rows = list(table.rows)
    filled = ([r[i] for r in rows if r[i] not in (None, "")] for i in range(len(table.columns)))
    return [bool(column) and all(map(_is_number, column)) for column in filled]


def display_width(line: str) -> int:
    if line.isascii():
        return len(line)
    from rich.cells import cell_len

    return cell_len(line)


def printed_width(line: str) -> float:
    """Estimate the printed width of a text, in widths of a digit."""
    return display_width(line) - 0.3 * sum(map(line.count, " .,()")) + 0.7 * line.count("%")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal | Numeral) and not isinstance(value, bool)


def escaped(table: Tabular, escape: Callable[[str], str]) -> tuple[list[list[str]], list[bool]]:
    """Return the header and the rows as escaped text, and each column's alignment."""
    rows = list(table.rows)
    cells = [[escape(shown(value)) for value in row] for row in [table.columns, *rows]]
    return cells, flush_right(Tabular(table.columns, rows))


def column_widths(cells: list[list[str]]) -> list[int]:
    return [max(map(display_width, column)) for column in zip(*cells, strict=True)]


def padded(
    cells: list[list[str]], right: list[bool], bold: Container[tuple[int, int]] = ()
) -> Iterator[str]:
    """Line up a header and rows without rich, which needs seconds for a query's 10,000 rows.

    `bold` has the row and the column of each cell that a terminal should show in bold.
    """
    (header, *rows), widths = cells, column_widths(cells)
    for index, row in enumerate([header, ["-" * width for width in widths], *rows], -2):
        padding = [" " * (w - display_width(cell)) for cell, w in zip(row, widths, strict=True)]
        if bold:
            row = [ANSI_BOLD.format(c) if (index, k) in bold else c for k, c in enumerate(row)]
        parts = zip(row, padding, right, strict=True)
        yield GAP.join(pad + cell if flush else cell + pad for cell, pad, flush in parts).rstrip()


def layout(table: Tabular, room: int = PAGE_LINE) -> list[float]:
    """Return the columns' widths in characters. Cells wrap so that the table fits, if it can."""
    wants = _wanted_widths(table, printed=True)
    spare = room - len(GAP) * len(wants)
    widths = [want[0] for want in wants]
    for step in (1, 2, 3):
        lacking = [want[step] - want[step - 1] for want in wants]
        share = max(spare - sum(widths), 0) / max(sum(lacking), 1)
        if step > 1 or share >= 1:  # A number is either whole or broken at its bracket.
            widths = [w + min(share, 1) * more for w, more in zip(widths, lacking, strict=True)]
    return widths


def least_room(table: Tabular) -> float:
    """Return the characters that a printed table needs across, if its cells wrap where they can."""
    return sum(want[0] + len(GAP) for want in _wanted_widths(table, printed=True)) - len(GAP)


def parts(table: Tabular, room: int = PAGE_LINE, printed: bool = True) -> Iterator[Tabular]:
    """Split a table that is too wide. Each part repeats the columns that name the rows.

    On a printed page cells can wrap, and in a terminal they stay whole.
    """
    wants = _wanted_widths(table, printed)
    widths = [want[0 if printed else 3] + len(GAP) for want in wants]
    right = flush_right(table)
    names = list(range(2 if right[:2] == [True, False] else 1))
    groups = [names.copy()]
    for index in range(len(names), len(widths)):
        if groups[-1] != names and sum(widths[i] for i in [*groups[-1], index]) > room + len(GAP):
            groups.append(names.copy())
        groups[-1].append(index)
    for group in groups:
        yield Tabular(
            [table.columns[i] for i in group], [[r[i] for i in group] for r in table.rows]
        )


def _wanted_widths(table: Tabular, printed: bool) -> list[tuple[float, ...]]:
    """Return four increasing widths for each column.

    They are its minimum, and the widths that avoid wrapping its numbers, all its cells, and also
    its heading.
    """
    cells, right = escaped(table, text.printable)
    width = printed_width if printed else display_width
    stretches = _stretches(table) if printed else [1.0] * len(right)
    wants: list[tuple[float, ...]] = []
    for (heading, *body), numbers, stretch in zip(
        zip(*cells, strict=True), right, stretches, strict=True
    ):
        whole = stretch * max(map(width, body), default=0)
        pieces = (piece for cell in body for piece in BEFORE_BRACKET.split(cell))
        least = stretch * max(map(width, pieces)) if numbers else min(whole, MIN_TEXT_WIDTH)
        word = max(map(width, re.split(r"\s|(?<=_)", heading)))
        word = min(word + 2, MIN_TEXT_WIDTH)  # Letters can be wider than digits.
        steps = (least, whole if numbers else least, whole)
        first, second, third = (max(step, word, 1) for step in steps)
        wants.append((first, second, third, max(third, width(heading) + 2)))
    return wants


def _stretches(table: Tabular) -> list[float]:
    """Return how much wider each column's cells are in print, for the bold numbers among them."""
    return [
        BOLD_WIDTH if any(isinstance(row[index], StrongNumeral) for row in table.rows) else 1.0
        for index in range(len(table.columns))
    ]


def _style_of(
    value: Any,
    styles: dict[type, str],
) -> str:
    """Return the style for a cell's class, such as `Strong`, as a format string."""
    return next((style for kind, style in styles.items() if isinstance(value, kind)), "{}")


def _styled(
    table: Tabular, escape: Callable[[str], str], styles: dict[type, str]
) -> tuple[list[list[str]], list[bool]]:
    """Return the escaped cells, with markup for indents and bold, and each column's alignment."""
    rows = [table.columns, *table.rows]
    cells = [[_style_of(v, styles).format(escape(shown(v))) for v in row] for row in rows]
    return cells, flush_right(Tabular(table.columns, rows[1:]))


def _markdown(table: Tabular) -> Iterator[str]:
    (header, *rows), right = _styled(table, text.markdown, {Indented: "&emsp;{}", Strong: "**{}**"})
    for row in [header, ["--:" if flush else "---" for flush in right], *rows]:
        yield f"| {' | '.join(row)} |"


def latex_room(table: Tabular) -> int:
    """Return the width of the page that a LaTeX table is set for: upright if it fits there."""
    return PAGE_LINE if least_room(table) <= PAGE_LINE else LANDSCAPE_LINE


def _latex(table: Tabular) -> Iterator[str]:
    table = Tabular(table.columns, list(table.rows))
    cells, right = _styled(table, text.latex, {Indented: r"\quad {}", Strong: r"\textbf{{{}}}"})
    widths, stretches = layout(table, latex_room(table)), _stretches(table)
    for row, plain in zip(cells, [table.columns, *table.rows], strict=True):
        for index, width in enumerate(widths):
            stretch = 1 if row is cells[0] else stretches[index]
            if stretch * printed_width(shown(plain[index])) > width + 0.01:
                # A box, as only a further package could set a wrapping column flush right.
                box = rf"\parbox[{'b' if row is cells[0] else 't'}]{{{width * LATEX_EM:.1f}em}}"
                # TeX hyphenates no word that starts a paragraph, unless it follows a space.
                start = r"\raggedleft " if right[index] else r"\raggedright\hspace{0pt}"
                words = row[index].replace(r"\_", r"\_\allowbreak{}")
                row[index] = rf"{box}{{{start}{words}\strut}}"
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    for index, plain in enumerate(table.rows):
        if isinstance(plain[0], Ruled):
            rows[index] = f"\\midrule\n{rows[index]}"
    yield rf"\begin{{tabular}}{{{''.join('r' if flush else 'l' for flush in right)}}}"
    yield from [r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]


def _csv(table: Tabular) -> Iterator[str]:
    # `writerow` returns what the file's `write` returns, which here is the line.
    writer = csv.writer(SimpleNamespace(write=lambda line: line.removesuffix("\r\n")))
    yield writer.writerow(map(text.spreadsheet, table.columns))
    for row in table.rows:
        yield writer.writerow(map(_csv_cell, row))


def _csv_cell(value: Any) -> Any:
    return value if _is_number(value) else text.spreadsheet(shown(value))


def _json_lines(table: Tabular) -> Iterator[str]:
    keys = distinct(table.columns)
    held = "["
    for index, row in enumerate(table.rows):
        yield f"{held}," if index else held
        held = "  " + _json(dict(zip(keys, row, strict=True)))
    yield from [held, "]"]


def distinct(names: Sequence[str]) -> list[str]:
    """Number repeated column names, of which a JSON object would keep only the last."""
    keys: list[str] = []
    for name in names:
        key, copy = name, 0
        while key in keys or (copy and key in names):
            copy += 1
            key = f"{name}_{copy}"
        keys.append(key)
    return keys


def _json(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False, default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


FORMATS: dict[str, Callable[[Tabular], Iterator[str]]] = {
    "table": lambda table: padded(*escaped(table, text.printable)),
    "markdown": _markdown,
    "latex": _latex,
    "csv": _csv,
    "json": _json_lines,
}
