"""What a report is made of. All text in it is plain, and each writer escapes it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from matplotlib.figure import Figure

from bench.report.document.tables import Tabular
from bench.report.rows import Columns, Rows, displayed


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class Listing:
    """A table. Its CSV file has every column of `rows`, unrounded; people see `columns`."""

    name: str
    caption: str
    rows: Rows
    columns: Columns
    # The rows that stand for a long table in Markdown; without them, its first rows.
    preview: Rows = ()
    whole: bool = False  # Whether Markdown should hold the rest even when it is long.

    def shown(self, rows: Rows | None = None) -> Tabular:
        return displayed(self.rows if rows is None else rows, self.columns)


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    draw: Callable[[], Figure]


Block = Heading | Paragraph | Bullets | Listing | Picture


def section(level: int, title: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks under a heading, or nothing if there are none."""
    for index, block in enumerate(blocks):
        if index == 0:
            yield Heading(level, title)
        yield block


def paragraph(*sentences: str) -> Paragraph:
    return Paragraph(" ".join(filter(None, sentences)))
