"""Rows under a header, written as a terminal table, Markdown, LaTeX, CSV or JSON."""

import csv
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

from bench.report.document import text

GAP = "  "
LATEX_LINE = 105  # Characters across a page, in small type. Wider tables wrap their long cells.
LONG_LATEX_CELL = 25
# These are read by programs, so they get unrounded numbers under the views' column names.
EXACT_FORMATS = ("csv", "json")


class Numeral(str):
    """A number that we have formatted. It is set flush right, and is never a formula."""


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


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal | Numeral) and not isinstance(value, bool)


def escaped(table: Tabular, escape: Callable[[str], str]) -> tuple[list[list[str]], list[bool]]:
    """Return the header and the rows as escaped text, and each column's alignment."""
    rows = list(table.rows)
    cells = [[escape(shown(value)) for value in row] for row in [table.columns, *rows]]
    return cells, flush_right(Tabular(table.columns, rows))


def column_widths(cells: list[list[str]]) -> list[int]:
    return [max(map(display_width, column)) for column in zip(*cells, strict=True)]


def padded(cells: list[list[str]], right: list[bool]) -> Iterator[str]:
    """Line up a header and rows without rich, which needs seconds for a query's 10,000 rows."""
    (header, *rows), widths = cells, column_widths(cells)
    for row in [header, ["-" * width for width in widths], *rows]:
        padding = [" " * (w - display_width(cell)) for cell, w in zip(row, widths, strict=True)]
        parts = zip(row, padding, right, strict=True)
        yield GAP.join(pad + cell if flush else cell + pad for cell, pad, flush in parts).rstrip()


def _markdown(table: Tabular) -> Iterator[str]:
    (header, *rows), right = escaped(table, text.markdown)
    for row in [header, ["--:" if flush else "---" for flush in right], *rows]:
        yield f"| {' | '.join(row)} |"


def _latex(table: Tabular) -> Iterator[str]:
    cells, right = escaped(table, text.latex)
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    kinds = ["r" if flush else "l" for flush in right]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    wraps = [i for i, width in enumerate(widths) if width > LONG_LATEX_CELL and not right[i]]
    if sum(widths) + len(widths) > LATEX_LINE:
        spare = LATEX_LINE - len(widths) - sum(w for i, w in enumerate(widths) if i not in wraps)
        for index in wraps:
            kinds[index] = rf"p{{{max(spare / LATEX_LINE / len(wraps), 0.15):.2f}\linewidth}}"
    yield rf"\begin{{tabular}}{{{''.join(kinds)}}}"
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
    keys = _distinct(table.columns)
    held = "["
    for index, row in enumerate(table.rows):
        yield f"{held}," if index else held
        held = "  " + _json(dict(zip(keys, row, strict=True)))
    yield from [held, "]"]


def _distinct(names: Sequence[str]) -> list[str]:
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
