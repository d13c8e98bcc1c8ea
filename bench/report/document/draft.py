"""A report's documents, which share one set of tables and figures."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from bench.report.document import folder, pages
from bench.report.document.blocks import Block, Listing, Picture
from bench.report.document.drawing import Drawings
from bench.report.document.numbering import numbered, resolved
from bench.report.document.tables import render
from bench.report.document.text import listed
from bench.report.figures import fonts
from bench.report.rows import tabular


class Draft:
    """Collects documents, and draws their figures while DuckDB answers the next queries."""

    def __init__(self) -> None:
        self._documents: list[tuple[list[Block], tuple[str, ...]]] = []
        self._labels: dict[str, str] = {}
        self._drawings = Drawings()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._drawings.close()

    def add(self, blocks: Iterable[Block], *files: str, prefix: str = "") -> list[Block]:
        """Add a document, to be written in the format of each file's ending. Return its blocks.

        A table or figure that an earlier document holds is left out.
        """
        kept = []
        for block in numbered(blocks, prefix, self._labels):
            kept.append(block)
            if isinstance(block, Picture):
                self._drawings.start(block.name, block.draw)
        self._documents.append((kept, files))
        return kept

    def save(self, target: Path, *others: tuple[str, bytes]) -> None:
        """Write the documents to a folder, with any other files, each as its name and content."""
        files = dict([*self._files(), *others])
        folder.save(target, files)
        text = b"".join(content for name, content in files.items() if name.endswith(".md"))
        if lacking := fonts.missing(text.decode()):
            logging.getLogger("bench").warning(
                "No font on this computer has %s, so the figures use Latin spellings. Install a "
                "font that has them (for Chinese on Debian or Ubuntu: apt install fonts-noto-cjk), "
                "and write the report again.",
                listed(lacking),
            )

    def _files(self) -> Iterator[tuple[str, bytes]]:
        figures = self._drawings.finish()
        for unresolved, files in self._documents:
            blocks, images = resolved(unresolved, self._labels), {}
            for block in blocks:
                if isinstance(block, Listing):
                    yield f"tables/{block.name}.csv", render(tabular(block.rows), "csv").encode()
                    yield f"tables/{block.name}.tex", pages.latex(block).encode()
                elif isinstance(block, Picture):
                    images[block.name], pdf = figures[block.name]
                    yield f"figures/{block.name}.png", images[block.name]
                    yield f"figures/{block.name}.pdf", pdf
            for file in files:
                if file.endswith(".docx"):
                    from bench.report.document.word import docx

                    yield file, docx(blocks, images)
                elif file.endswith(".html"):
                    yield file, pages.html(blocks, images).encode()
                else:
                    yield file, pages.markdown(blocks).encode()
