"""A report's blocks as Markdown, as one HTML page, and as LaTeX tables."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from math import ceil
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from bench.report.document import text
from bench.report.document.blocks import (
    Block,
    Bullets,
    Heading,
    Links,
    Listing,
    Paragraph,
    Picture,
    References,
)
from bench.report.document.tables import (
    BEFORE_BRACKET,
    LANDSCAPE_LINE,
    PAGE_LINE,
    SMALL_LATEX,
    Indented,
    Strong,
    StrongNumeral,
    Tabular,
    flush_right,
    latex_room,
    layout,
    parts,
    render,
    shown,
)

LONGEST_OPEN_TABLE = 20
LONGEST_FOLDED_TABLE = 60
LONGEST_WHOLE_TABLE = 300
PREVIEWED = 10
LINES_ON_A_PAGE = 45
MAX_WAITING_FLOATS = 8  # LaTeX can hold back only so many.


def markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(part.rstrip() for block in blocks for part in _markdown(block)) + "\n"


def html(blocks: Sequence[Block], images: Mapping[str, bytes]) -> str:
    environment = Environment(
        loader=PackageLoader("bench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: text.printable(shown(value)),
    )
    return environment.get_template("index.html").render(
        widths={name: Image.open(BytesIO(png)).width for name, png in images.items()},
        styles={Indented: "indented", Strong: "strong", StrongNumeral: "strong"},
        blocks=[(type(block).__name__, block) for block in blocks],
        images={name: b64encode(png).decode() for name, png in images.items()},
        flush_right=flush_right,
        pieces=BEFORE_BRACKET.split,
        longest_open_table=LONGEST_OPEN_TABLE,
    )


def latex(listing: Listing) -> str:
    """Write a table as one float for each page. One that is too wide lies sideways."""
    floats: list[str] = []
    table = listing.shown()
    is_upright = latex_room(table) == PAGE_LINE
    begin, end = ("{table}[htbp]", "{table}") if is_upright else ("{sidewaystable}",) * 2
    lines = LINES_ON_A_PAGE if is_upright else LINES_ON_A_PAGE * 2 // 3
    for page in (page for part in parts(table, LANDSCAPE_LINE) for page in _pages(part, lines)):
        caption = rf"\caption{{{text.latex(listing.caption)}}}\label{{tab:{listing.name}}}"
        if floats:
            caption = r"\addtocounter{table}{-1}\caption{(Continued.)}"
        note = f"\\par\\smallskip\\raggedright {text.latex(listing.note)}\n" if listing.note else ""
        floats.append(
            f"\\begin{begin}\n\\centering{SMALL_LATEX}\n"
            f"{caption}\\smallskip\n{render(page, 'latex')}{note}\\end{end}\n"
        )
    between = "\\clearpage\n" if len(floats) > MAX_WAITING_FLOATS else ""
    packages = "booktabs" if is_upright else "booktabs,rotating"
    return f"% Needs \\usepackage{{{packages}}}.\n" + between.join(floats)


def _pages(table: Tabular, most_lines: int) -> Iterable[Tabular]:
    widths, lines = layout(table, latex_room(table)), 0
    pages: dict[int, list[Sequence[Any]]] = {}
    for row in table.rows:
        pages.setdefault(lines // most_lines, []).append(row)
        lines += max(1, *(ceil(len(shown(v)) / w) for v, w in zip(row, widths, strict=True)))
    return (Tabular(table.columns, rows) for rows in pages.values())


def _markdown(block: Block) -> Iterator[str]:
    match block:
        case Heading():
            yield f"{'#' * block.level} {text.markdown(block.text)}"
        case Paragraph():
            lead = f"**{text.markdown(block.lead)}** " if block.lead else ""
            yield lead + text.markdown(block.text)
        case Bullets():
            yield "\n".join(f"- {text.markdown(item)}" for item in block.items)
        case Links():
            links = (f"[{text.markdown(words)}]({file})" for file, words in block.targets.items())
            yield " · ".join(links)
        case References():
            yield "\n".join(f"{n}. {text.markdown(work)}" for n, work in enumerate(block.works, 1))
        case Picture():
            yield f"![{text.markdown(block.description)}](figures/{block.name}.png)"
            yield f"**{block.label}.** {text.markdown(f'{block.caption} {block.note}')}"
        case Listing():
            yield f"**{block.label}.** {text.markdown(block.caption)}"
            yield from _markdown_table(block)
            if block.note:
                yield text.markdown(block.note)


def _markdown_table(listing: Listing) -> Iterator[str]:
    total = len(listing.rows)
    is_nested = any(isinstance(row[0], Indented) for row in listing.shown().rows)
    if total <= max(LONGEST_OPEN_TABLE, len(listing.preview)) or is_nested:
        yield render(listing.shown(), "markdown")
        return
    yield render(listing.shown(listing.preview or listing.rows[:PREVIEWED]), "markdown")
    if total > (LONGEST_WHOLE_TABLE if listing.whole else LONGEST_FOLDED_TABLE):
        yield f"All {total:,} rows are in `tables/{listing.name}.csv`."
        return
    yield f"<details><summary>All {total:,} rows</summary>"
    yield render(listing.shown(), "markdown")
    yield "</details>"
