"""What a report is made of. All text in it is plain, and each writer escapes it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from matplotlib.figure import Figure

from bench.report.document.tables import Tabular
from bench.report.rows import Columns, Rows, displayed

# Lone surrogates mark references. No stored text can hold them, so no name can pass for one.
REFERENCE, CITATION, END = "\ud800", "\ud801", "\ud802"


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # A heading in bold at its start, as an abstract's paragraphs have.
    details: tuple[str, ...] = ()  # Those of its sentences that are a `Detail`.


class Detail(str):
    """A sentence that stands by itself, and moves to the supplement if the text is too long."""


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class Links:
    """Links to the report's other files. `targets` maps each file's name to its link text."""

    targets: Mapping[str, str]


@dataclass(frozen=True)
class References:
    """A placeholder for the reference list. `works` is filled from the document's citations."""

    works: Sequence[str] = ()


@dataclass(frozen=True)
class Captioned:
    name: str
    caption: str
    _: KW_ONLY
    note: str = ""
    number: str = ""  # Given by its place in a document.

    word: ClassVar[str]

    @property
    def ref(self) -> str:
        return ref(type(self), self.name)

    @property
    def label(self) -> str:
        return f"{self.word} {self.number}".strip()


@dataclass(frozen=True)
class Listing(Captioned):
    """A table. Its CSV file has every column of `rows`, unrounded; people see `columns`."""

    word = "Table"
    rows: Rows
    columns: Columns
    # The rows that stand for a long table in Markdown; without them, its first rows.
    preview: Rows = ()
    whole: bool = False  # Whether Markdown should hold the rest even when it is long.

    def shown(self, rows: Rows | None = None) -> Tabular:
        return displayed(self.rows if rows is None else rows, self.columns)


@dataclass(frozen=True)
class Picture(Captioned):
    word = "Figure"
    draw: Callable[[], Figure]

    @property
    def description(self) -> str:
        return self.caption.split(". ")[0]


Block = Heading | Paragraph | Bullets | Links | References | Listing | Picture


def ref(kind: type[Captioned], name: str) -> str:
    """Return a placeholder that is later replaced by a label, such as "Table 2"."""
    return f"{REFERENCE}{kind.word} {name}{END}"


def cite(*works: str) -> str:
    """Return a placeholder that is later replaced by the works' numbers, such as "[2,5]"."""
    return f"{CITATION}{CITATION.join(works)}{END}"


def section(level: int, title: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks under a heading, or nothing if there are none."""
    for index, block in enumerate(each for each in blocks if each != Paragraph("")):
        if index == 0:
            yield Heading(level, title)
        yield block


def cited(blocks: Iterable[Block]) -> str:
    """Return the references to some tables and figures, as in " (Table 2, Figure 2)"."""
    refs = [block.ref for block in blocks if isinstance(block, Captioned)]
    return f" ({', '.join(refs)})" if refs else ""


def paragraph(*sentences: str, lead: str = "") -> Paragraph:
    """Join the sentences that are not empty. A reference that follows a bracket moves into it."""
    joined = [type(each)(each.replace(f") ({REFERENCE}", f"; {REFERENCE}")) for each in sentences]
    details = tuple(each for each in joined if each and isinstance(each, Detail))
    return Paragraph(" ".join(filter(None, joined)), lead, details)
