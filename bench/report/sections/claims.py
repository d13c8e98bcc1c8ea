"""Published figures, each beside our estimate."""

from collections.abc import Iterator
from typing import Any

from bench.report import standings, wording
from bench.report.board import LEAKY, StoredBoard
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Bullets
from bench.report.document.tables import Numeral
from bench.report.figures import intervals
from bench.report.rows import Row, cell, values

MOST_DRAWN = 30


def claims(boards: list[StoredBoard]) -> Iterator[Block]:
    rows = [row for board in boards for row in board.claims]
    notes = list(dict.fromkeys(filter(None, map(_note, rows))))
    for board in boards:
        yield from _claims_on(board, notes)
    if notes:
        yield Bullets([f"Note {index + 1}: {note}" for index, note in enumerate(notes)])


def _claims_on(board: StoredBoard, notes: list[str]) -> Iterator[Block]:
    context, rows = SectionContext(board, in_full=True), board.claims
    columns: dict[str, Any] = {
        "Config": cell("config"),
        "Metric": cell("metric", wording.metric_name),
        "Published": cell("claimed", wording.number),
        f"{LEAKY if board.leaky else 'Ours'} (95% CI)": standings.estimate_cell,
        "Inside": _where,
    }
    inside = sum(row.inside is True for row in rows)
    caption = f"Published figures beside ours on {board.title}. "
    caption += f"Inside the 95% interval: {inside} of {len(rows)}."
    if any(values(rows, "splits")):
        columns["Splits as good"] = _splits
        caption += (
            " For a figure from one split, the last count is how many of our test parts scored "
            "at least as well."
        )
    if any(map(_note, rows)):
        columns["Note"] = lambda row: notes.index(_note(row)) + 1 if _note(row) else None
    yield from context.listing("claims", caption, rows, columns, rows)
    drawn = [
        Row(
            **vars(row),
            name=f"{row.config}: {wording.metric_name(row.metric)}",
            published=row.claimed,
        )
        for row in rows[:MOST_DRAWN]
    ]
    if len(drawn) > 1:
        yield from context.picture(
            "claims", f"Published figures and ours on {board.name}.", intervals.claims, drawn
        )


def _note(claim: Row) -> str:
    return ": ".join(filter(None, [claim.source, claim.note]))


def _where(claim: Row) -> str:
    if claim.inside is None:
        return "no estimate"
    return "yes" if claim.inside else "no, above" if claim.difference > 0 else "no, below"


def _splits(claim: Row) -> Numeral | None:
    return Numeral(f"{claim.splits_as_good} of {claim.splits}") if claim.splits else None
