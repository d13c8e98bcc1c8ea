"""Tables with sentences between them, as Markdown or LaTeX to paste."""

from collections.abc import Iterable, Iterator

from bench.report.document import text
from bench.report.document.tables import SMALL_LATEX, Tabular, parts, render

Item = Tabular | list[str]  # A table, or sentences that stand together.


def passage(items: Iterable[Item], format: str) -> str:
    return "\n".join(piece for item in items for piece in _pieces(item, format))


def _pieces(item: Item, format: str) -> Iterator[str]:
    if not isinstance(item, Tabular):
        escape = text.markdown if format == "markdown" else text.latex
        yield from (f"{escape(sentence)}\n" for sentence in item if sentence)
    elif format == "markdown":
        yield render(item, format)
    else:
        for part in parts(item):
            yield f"\\begin{{center}}{SMALL_LATEX}\n{render(part, format)}\\end{{center}}\n"
