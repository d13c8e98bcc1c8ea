"""The leaderboard, as `bench run` and `bench leaderboard` print it."""

from collections.abc import Iterator, Sequence

from duckdb import DuckDBPyConnection

from bench.cli.prose import Item, print_items
from bench.errors import counted
from bench.report import standings, verdict
from bench.report.board import StoredBoard, boards_of
from bench.report.document.text import listed
from bench.report.rows import displayed

TOP = 10
MOST_CAUSES = 8


def print_leaderboard(connection: DuckDBPyConnection, run_id: int, top: int | None = TOP) -> None:
    """Print the `top` configs of every board of a run, or all for None."""
    print_boards(boards_of(connection, run_id), top, verdict.skipped_datasets(connection, run_id))


def print_boards(
    boards: Sequence[StoredBoard], top: int | None, remarks: list[str], format: str = "table"
) -> None:
    print_items([*(item for board in boards for item in _items(board, top)), remarks], format)


def _items(board: StoredBoard, top: int | None) -> Iterator[Item]:
    yield [board.title, verdict.leak_warning(board) if board.leaky else "", verdict.left_out(board)]
    head = board.top(top)
    if head:
        yield displayed(head, standings.columns(board), essential=5)
    notes = ["No config could be ranked."]
    if winner := board.winner:
        marked = any(row.tied_with_best for row in head)
        notes = [
            f"{standings.TIED} {verdict.ties(winner)}" if marked else "",
            verdict.no_gain(winner),
            verdict.correction(winner),
            verdict.risks_off(board),
            verdict.isotonic_ties(board),
        ]
    if hidden := len(board.leaderboard) - len(head):
        notes.append(f'Not shown: {hidden:,} more. "bench leaderboard --all" lists them.')
    yield notes
    yield from _sites(board)
    yield list(_unranked(board))


def _sites(board: StoredBoard) -> Iterator[Item]:
    if board.design.kind == "sites" and board.winner:
        rows = standings.side_by_side(standings.site_scores(board, board.winner.config), "site")
        yield [f"{board.winner.config} at each site, with a random-effects summary:"]
        yield displayed(rows, standings.site_columns(board), essential=4)


def _unranked(board: StoredBoard) -> Iterator[str]:
    causes = verdict.unranked(board)
    for cause in causes[:MOST_CAUSES]:
        configs = f"{counted(len(cause.configs), 'config')} {cause.status}"
        yield f"{configs}: {cause.reason.rstrip('.')} ({listed(cause.configs, 2)})."
    if rest := causes[MOST_CAUSES:]:
        yield f"The view configs has {counted(len(rest), 'more cause')}."
