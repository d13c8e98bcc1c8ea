"""Numbers a document's tables, figures and citations, and fills in the references to them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bench.report.document.blocks import (
    CITATION,
    END,
    REFERENCE,
    Block,
    Bullets,
    Captioned,
    Heading,
    Listing,
    Paragraph,
    Picture,
    References,
)
from bench.report.rows import Row, Rows, as_dict

_MARK = re.compile(f"[{REFERENCE}{CITATION}][^{END}]*{END}")


def numbered(blocks: Iterable[Block], prefix: str, labels: dict[str, str]) -> Iterator[Block]:
    """Number the tables and figures, and record each one's label, such as "Table 2", in `labels`.

    One that is in `labels` already appeared in an earlier document, and is left out.
    """
    counts: Counter[str] = Counter()
    for block in blocks:
        if isinstance(block, Captioned):
            if block.ref in labels:
                continue
            counts[block.word] += 1
            block = replace(block, number=f"{prefix}{counts[block.word]}")
            labels[block.ref] = block.label
        yield block


def resolved(blocks: Sequence[Block], labels: Mapping[str, str]) -> list[Block]:
    """Fill in the references and citations, and drop the headings that have nothing under them."""
    works: dict[str, int] = {}

    def meaning(match: re.Match[str]) -> str:
        if match[0].startswith(REFERENCE):
            return labels[match[0]]
        cited = {works.setdefault(work, len(works) + 1) for work in match[0][1:-1].split(CITATION)}
        return f"[{','.join(map(str, sorted(cited)))}]"

    def fill(value: Any) -> Any:
        is_marked = isinstance(value, str) and END in value
        return type(value)(_MARK.sub(meaning, value)) if is_marked else value

    kept: list[Block] = []
    for block in reversed([_filled(block, fill) for block in blocks]):
        match block, kept[-1] if kept else Heading(1, ""):
            case References(), _:
                kept += [References(list(works))] if works else []
            case Heading(level), Heading(following) if 1 < level >= following:
                pass
            case _:
                kept.append(block)
    return kept[::-1]


def _filled(block: Block, fill: Callable[[Any], Any]) -> Block:
    def rows(some: Rows) -> Rows:
        return [Row(**{name: fill(value) for name, value in as_dict(row).items()}) for row in some]

    def cell(make: Callable[[Row], Any]) -> Callable[[Row], Any]:
        return lambda row: fill(make(row))

    match block:
        case Heading() | Paragraph():
            return replace(block, text=fill(block.text))
        case Bullets():
            return Bullets([fill(item) for item in block.items])
        case Picture():
            return replace(block, caption=fill(block.caption), note=fill(block.note))
        case Listing():
            columns = {fill(heading): cell(make) for heading, make in block.columns.items()}
            block = replace(block, caption=fill(block.caption), columns=columns)
            block.shown()  # Its cells may cite works too.
            return replace(
                block, rows=rows(block.rows), preview=rows(block.preview), note=fill(block.note)
            )
    return block
