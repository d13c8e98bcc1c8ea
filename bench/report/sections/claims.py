"""Published figures, each beside our estimate."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from bench.report import ranking, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Bullets, Listing, Paragraph
from bench.report.document.tables import Numeral
from bench.report.figures import intervals
from bench.report.naming.grammar import series, spelled
from bench.report.naming.models import model_names
from bench.report.rows import Row, Rows, as_dict, cell, values, with_columns
from bench.report.study import TITLES
from bench.results.board import LEAKY, StoredBoard
from bench.results.scores import Claim

MAX_DRAWN = 30
_PLACES = {
    "yes": "lay within our 95% CI",
    "no, above": "lay above our 95% CI",
    "no, below": "lay below our 95% CI",
    "no estimate": "had no estimate to compare with",
}


def summary(boards: list[StoredBoard]) -> Iterator[Block]:
    """Yield the manuscript's finding on the published figures, and their table."""
    rows = [Row(board=board.name, **as_dict(row)) for board in boards for row in board.claims]
    if not rows:
        return
    models, ours = model_names(boards[0]), _columns("This study")
    columns: dict[str, Any] = {"Data": cell("board")} if len(boards) > 1 else {}
    titles = {board.name: TITLES[board.design.kind] for board in boards}
    if len({b.dataset for b in boards}) == 1 and len({*titles.values()}) == len(boards) > 1:
        columns = {"Validation": cell("board", titles.get)}
    columns["Model"] = lambda row: models.heading(row.config, threshold=True)
    columns |= {heading: make for heading, make in ours.items() if heading != "Config"}
    table = Listing(
        "claims", "Published figures and our estimates.", rows, columns, rows[:MAX_DRAWN]
    )
    places = Counter(map(_where, rows))
    found = [f"{spelled(places[key])} {words}" for key, words in _PLACES.items() if places[key]]
    said = f"Of {spelled(len(rows))} published figures, {series(found)}"
    if len(places) == 1:
        which = (
            f"All {spelled(len(rows))} published figures" if rows[1:] else "The published figure"
        )
        said = f"{which.replace('All two', 'Both')} {_PLACES[next(iter(places))]}"
    yield from (Paragraph(f"{said} ({table.ref})."), table)


def _inside(rows: Rows) -> str:
    return f"Inside the 95% CI: {sum(row.inside is True for row in rows)} of {len(rows)}."


def _columns(whose: str) -> dict[str, Any]:
    return {
        "Config": cell("config"),
        "Metric": cell("metric", wording.metric_name),
        "Published": cell("claimed", wording.number),
        f"{whose} (95% CI)": ranking.estimate_cell,
        "Inside": _where,
    }


def claims(boards: list[StoredBoard]) -> Iterator[Block]:
    rows = [row for board in boards for row in board.claims]
    notes = list(dict.fromkeys(filter(None, map(_note, rows))))
    for board in boards:
        yield from _claims_on(board, notes)
    if notes:
        yield Bullets([f"Note {index + 1}: {note}" for index, note in enumerate(notes)])


def _claims_on(board: StoredBoard, notes: list[str]) -> Iterator[Block]:
    context, rows = SectionContext(board, in_full=True), board.claims
    columns = _columns(LEAKY if board.leaky else "Ours")
    caption = f"Published figures beside ours on {board.title}. {_inside(rows)}"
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
        with_columns(
            row,
            name=f"{row.config}: {wording.metric_name(row.metric)}",
            published=row.claimed,
        )
        for row in rows[:MAX_DRAWN]
    ]
    if len(drawn) > 1:
        yield from context.picture(
            "claims", f"Published figures and ours on {board.name}.", intervals.claims, drawn
        )


def _note(claim: Claim) -> str:
    return ": ".join(filter(None, [claim.source, claim.note]))


def _where(claim: Claim | Row) -> str:
    if claim.inside is None or claim.difference is None:
        return "no estimate"
    return "yes" if claim.inside else "no, above" if claim.difference > 0 else "no, below"


def _splits(claim: Claim) -> Numeral | None:
    return Numeral(f"{claim.splits_as_good} of {claim.splits}") if claim.splits else None
