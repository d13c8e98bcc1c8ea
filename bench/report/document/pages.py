"""A report's blocks as Markdown, as one HTML page, and as LaTeX tables."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.report.document import text
from bench.report.document.blocks import Block, Bullets, Heading, Listing, Paragraph, Picture
from bench.report.document.tables import Tabular, flush_right, render, shown

LONGEST_OPEN_TABLE = 20
LONGEST_FOLDED_TABLE = 60
LONGEST_WHOLE_TABLE = 300
PREVIEWED = 10
ROWS_ON_A_PAGE = 45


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
        blocks=[(type(block).__name__, block) for block in blocks],
        images={name: b64encode(png).decode() for name, png in images.items()},
        flush_right=flush_right,
        longest_open_table=LONGEST_OPEN_TABLE,
    )


def latex(listing: Listing) -> str:
    """Write a table as one float for each page, so that it needs only booktabs."""
    table = listing.shown()
    rows, floats = list(table.rows), []
    for start in range(0, len(rows), ROWS_ON_A_PAGE):
        page = Tabular(table.columns, rows[start : start + ROWS_ON_A_PAGE])
        caption = text.latex(listing.caption) + (" (Continued.)" if start else "")
        floats.append(
            "\\begin{table}[htbp]\n\\centering\\footnotesize\\setlength{\\tabcolsep}{4pt}\n"
            f"\\caption{{{caption}}}\n{render(page, 'latex')}\\end{{table}}\n"
        )
    return "% Needs \\usepackage{booktabs}.\n" + "\\clearpage\n".join(floats)


def _markdown(block: Block) -> Iterator[str]:
    match block:
        case Heading():
            yield f"{'#' * block.level} {text.markdown(block.text)}"
        case Paragraph():
            yield text.markdown(block.text)
        case Bullets():
            yield "\n".join(f"- {text.markdown(item)}" for item in block.items)
        case Picture():
            first_sentence = block.caption.split(". ")[0]
            yield f"![{text.markdown(first_sentence)}](figures/{block.name}.png)"
            yield f"**Figure.** {text.markdown(block.caption)}"
        case Listing():
            yield f"**Table.** {text.markdown(block.caption)}"
            yield from _markdown_table(block)


def _markdown_table(listing: Listing) -> Iterator[str]:
    total = len(listing.rows)
    if total <= max(LONGEST_OPEN_TABLE, len(listing.preview)):
        yield render(listing.shown(), "markdown")
        return
    yield render(listing.shown(listing.preview or listing.rows[:PREVIEWED]), "markdown")
    if total > (LONGEST_WHOLE_TABLE if listing.whole else LONGEST_FOLDED_TABLE):
        yield f"All {total:,} rows are in `index.html` and `tables/{listing.name}.csv`."
        return
    yield f"<details><summary>All {total:,} rows</summary>"
    yield render(listing.shown(), "markdown")
    yield "</details>"
