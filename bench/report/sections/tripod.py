"""The TRIPOD+AI checklist: where this report answers each item, and what is left to the author."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from bench.report.context import subject_of
from bench.report.document.blocks import (
    Block,
    Captioned,
    Heading,
    Listing,
    Paragraph,
    References,
)
from bench.report.document.text import listed
from bench.report.literature import CITE
from bench.report.rows import Row, cell
from bench.report.study import Study
from bench.results.board import BASELINE
from bench.results.equations import read_equation

MAX_PLACES = 4
Items = dict[str, dict[str, Any]]


def checklist(study: Study, short: list[Block], supplement: list[Block]) -> Iterator[Block]:
    """Yield the checklist of a study that develops or compares models."""
    items = _items("tripod")
    for item in items.values():
        if item.get("by data set") and not study.deciding:
            item["says"] = ["The supplement's Methods"]
    return _checklist(study.run.suite, items, _facts(study), short, supplement)


def validation_checklist(report: list[Block], is_updated: bool) -> Iterator[Block]:
    """Yield the checklist of an external validation, which has no supplement."""
    items = _items("tripod")
    for item in items.values():
        item.pop("says", None)  # Those sections are not in this report.
    for number, item in _items("tripod-validation").items():
        items[number] = {"asks": items[number]["asks"], **item}
    facts = defaultdict(bool, ranked=True, updated=is_updated)
    return _checklist("external validation", items, facts, report, [])


def _items(name: str) -> Items:
    return tomllib.loads((files("bench.report") / f"templates/{name}.toml").read_text("utf-8"))


def _checklist(
    title: str, items: Items, facts: dict[str, bool], short: list[Block], supplement: list[Block]
) -> Iterator[Block]:
    yield Heading(1, f"TRIPOD+AI checklist: {title}")
    further = ", and those with an S in supplement.md" if supplement else ""
    yield Paragraph(
        f"The items of TRIPOD+AI {CITE['collins']}, in our own words. Places are in README.md and "
        f"manuscript.docx{further}. A report cannot know the setting, "
        "the ethics or the meaning of a study, so the last column says what you must add. For a "
        "journal, copy the answers to its official form."
    )
    rows = []
    for number, item in items.items():
        # Only the short report's own block, where the supplement has the same for each board.
        blocks = [_named(short, name) or _named(supplement, name) for name in item.get("shows", ())]
        refs = [block.ref for some in blocks for block in some]
        holds = facts[item["if"]] if "if" in item else True
        places = [*item.get("says", ()), *refs] if holds else []
        where = listed(places, MAX_PLACES) or item.get("else", "Not in the report.")
        todo = item.get("author", "") if places or "else" not in item else item.get("then", "")
        rows.append(Row(item=number, topic=item["asks"], report=where, author=todo))
    columns = {
        "Item": cell("item"),
        "It asks for": cell("topic"),
        "The report": cell("report"),
        "The author must": cell("author"),
    }
    yield Listing("tripod-ai", "Where each item is answered.", rows, columns, rows)
    yield from (Heading(2, "Reference"), References())


def _named(blocks: list[Block], name: str) -> list[Captioned]:
    return [b for b in blocks if isinstance(b, Captioned) and subject_of(b) == name]


def _facts(study: Study) -> dict[str, bool]:
    """Return whether the run did each thing that an item depends on."""
    configs = [row for row in study.configs if row.config != BASELINE]
    kinds = {board.design.kind for board in study.boards if board.winner}
    return {
        "ranked": bool(kinds),
        "trained": bool(kinds) and any(row.is_trained for row in configs),
        "full equation": _has_full_equation(study),
        "sites": "sites" in kinds,
        "resampled": any(row.resampler != "none" for row in configs)
        or any(board.leaky for board in study.boards),
        "recalibrated": bool(study.recalibrations) or any(row.is_updated for row in configs),
        "two cohorts": any(len(each.each) > 1 for each in study.cohorts.values()),
    }


def _has_full_equation(study: Study) -> bool:
    """Return whether the reported config has an equation that gives its predictions.

    Earlier releases stored a competing-risks model without its baselines.
    """
    board = study.tested[0].board if study.tested else None
    equation = board and read_equation(board, study.config)
    return bool(board and equation and (equation.baselines or not board.data.has_competing_events))
