"""The opening: what was found, and what casts doubt on it."""

from collections.abc import Iterator

from bench.report import verdict
from bench.report.board import StoredBoard
from bench.report.document import Block, Bullets, Paragraph, paragraph
from bench.report.rows import fetch
from bench.report.text import counted

MOST_DOUBTS = 8


def answer(boards: list[StoredBoard], skipped: list[str]) -> Iterator[Block]:
    for board in boards:
        yield _finding(board)
    doubts = [doubt for board in _one_for_each_dataset(boards) for doubt in _doubts(board)]
    doubts = list(dict.fromkeys(doubts))
    if len(doubts) > MOST_DOUBTS:
        rest = counted(len(doubts) - MOST_DOUBTS + 1, "more finding")
        doubts[MOST_DOUBTS - 1 :] = [f"The section on the data has {rest} of this kind."]
    if doubts or skipped:
        yield Paragraph("Read these results with the following in mind:")
        yield Bullets(doubts + skipped)


def _finding(board: StoredBoard) -> Paragraph:
    opening = f"On {board.name} ({counted(board.data.n_rows, 'row')}; {board.protocol}):"
    winner = board.winner
    if winner is None:
        return paragraph(opening, "No config could be ranked.")
    if board.leaky:
        return paragraph(opening, verdict.best(winner), verdict.leak_warning(board))
    failed = sum(len(each.configs) for each in verdict.unranked(board) if each.status == "failed")
    return paragraph(
        opening,
        verdict.best(winner),
        verdict.correction(winner),
        verdict.ties(winner),
        verdict.baseline(winner),
        verdict.no_gain(winner),
        f"{counted(failed, 'config')} failed and got no rank." if failed else "",
    )


def _one_for_each_dataset(boards: list[StoredBoard]) -> list[StoredBoard]:
    return list({board.dataset: board for board in boards}.values())


def _doubts(board: StoredBoard) -> Iterator[str]:
    query = f"FROM findings WHERE {board.data_condition} AND casts_doubt ORDER BY kind, message"
    for finding in fetch(board.connection, query):
        yield f"{board.dataset}: {finding.message}"
