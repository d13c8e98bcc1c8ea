"""The opening: what was found, and what casts doubt on it."""

from collections.abc import Iterator

from bench.errors import counted
from bench.report import verdict
from bench.report.board import StoredBoard
from bench.report.document.blocks import Block, Bullets, Paragraph, paragraph
from bench.report.withheld import findings

MOST_DOUBTS = 8


def answer(boards: list[StoredBoard], skipped: list[str]) -> Iterator[Block]:
    for board in boards:
        yield _finding(board)
    doubts = list(_doubts(boards))
    if doubts or skipped:
        yield Paragraph("Read these results with the following in mind:")
        yield Bullets(doubts + skipped)


def _finding(board: StoredBoard) -> Paragraph:
    opening = f"{board.title}."
    winner = board.winner
    if winner is None:
        return paragraph(opening, "No config could be ranked.")
    if board.leaky:
        return paragraph(opening, verdict.best(winner), verdict.leak_warning(board))
    failed = sum(len(each.configs) for each in verdict.unranked(board) if each.status == "failed")
    return paragraph(
        opening,
        verdict.left_out(board),
        verdict.best(winner),
        verdict.correction(winner),
        verdict.ties(winner),
        verdict.baseline(winner),
        verdict.no_gain(winner),
        verdict.risks_off(board),
        verdict.isotonic_ties(board),
        f"{counted(failed, 'config')} failed and got no rank." if failed else "",
    )


def _doubts(boards: list[StoredBoard]) -> Iterator[str]:
    """Yield the findings that cast doubt, once each although variants repeat them."""
    told: set[str] = set()
    for board in {board.dataset: board for board in boards}.values():
        new = [row.message for row in findings(board, "casts_doubt") if row.message not in told]
        told.update(new)
        yield from (f"{board.dataset}: {message}" for message in new[:MOST_DOUBTS])
        if rest := new[MOST_DOUBTS:]:
            yield f"{board.dataset}: the view findings has {len(rest):,} more that cast doubt."
