"""Keeps a manuscript within a journal's limits, by moving details to the supplement."""

import re
from collections.abc import Iterable
from dataclasses import replace

from bench.report.context import subject_of
from bench.report.document.blocks import (
    CITATION,
    END,
    REFERENCE,
    Block,
    Captioned,
    Heading,
    Listing,
    Paragraph,
    Picture,
)

MAX_WORDS = 1800  # Outside the tables' cells and the references.
MAX_FIGURES = 8
_VITAL = ("calibration", "decision-curves", "observed", "leak-audit")  # These figures move last.
_CITATIONS, _REFERENCES = (re.compile(f"{mark}[^{END}]*{END}") for mark in (CITATION, REFERENCE))


def within_limits(blocks: Iterable[Block]) -> tuple[list[Block], list[Block]]:
    """Return the blocks that stay in the manuscript, and those that move to the supplement.

    Sentences that are marked as a `Detail` move first, from the longest down. Then figures and
    tables do, from the last back. Other sentences always stay.
    """
    kept: dict[int, Block] = dict(enumerate(blocks))
    moved: list[tuple[int, Block]] = []
    figures, tables = ([n for n, b in kept.items() if isinstance(b, k)] for k in (Picture, Listing))
    figures.sort(key=lambda place: not _is_vital(kept[place]))
    while len(figures) > MAX_FIGURES:
        moved.append((place := figures.pop(), kept.pop(place)))
    excess = sum(map(_words_of, kept.values())) - MAX_WORDS
    details = [(n, d) for n, b in kept.items() if isinstance(b, Paragraph) for d in b.details]
    for place, detail in sorted(details, key=lambda each: -_words(each[1])):
        if excess > 0 and isinstance(block := kept[place], Paragraph):
            kept[place] = replace(block, text=" ".join(block.text.replace(detail, "", 1).split()))
            moved.append((place, Paragraph(detail)))
            excess -= _words(detail)
    for place in [*reversed(figures), *reversed(tables)]:
        if excess > 0:
            excess -= _words_of(kept[place])
            moved.append((place, kept.pop(place)))
    stay = [b for b in kept.values() if not isinstance(b, Paragraph) or b.text]
    return stay, [block for _, block in sorted(moved, key=lambda each: each[0])]


def _is_vital(block: Block) -> bool:
    return isinstance(block, Picture) and subject_of(block) in _VITAL


def _words_of(block: Block) -> int:
    """Count a block's words as Markdown has them, which is with the marks of headings."""
    match block:
        case Heading():
            return 1 + _words(block.text)
        case Paragraph():
            return _words(f"{block.lead} {block.text}")
        case Captioned():
            description = block.description if isinstance(block, Picture) else ""
            return _words(f"Table 1. {block.caption} {block.note} {description}")
    return 0


def _words(text: str) -> int:
    return len(_REFERENCES.sub("Table 1", _CITATIONS.sub("[1]", text)).split())
