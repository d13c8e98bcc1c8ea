"""Leaderboards with the sentences that explain them, for the terminal, Markdown and LaTeX."""

from collections.abc import Iterator, Sequence

from bench.errors import counted
from bench.report import ranking, verdict
from bench.report.document.prose import Item
from bench.report.document.tables import Tabular
from bench.report.document.text import listed
from bench.report.rows import displayed, values, with_columns
from bench.results.board import StoredBoard
from bench.results.scores import LeaderboardRow
from bench.results.subgroups import read_site_scores

DEFAULT_TOP = 10  # The configs that a terminal shows.
MAX_CAUSES = 8


def leaderboards(
    boards: Sequence[StoredBoard], top: int | None, *, intervals: bool = False
) -> list[Item]:
    """Return a leaderboard with its notes for each data set and validation design.

    `top` is the number of configs to show, or None for all. With `intervals`, every metric has its
    confidence interval. Otherwise only the ranking metric has.
    """
    return [item for board in boards for item in _items(board, top, intervals)]


def _items(board: StoredBoard, top: int | None, intervals: bool) -> Iterator[Item]:
    yield [board.title, verdict.leak_warning(board), verdict.left_out(board)]
    head = board.top(top)
    if head:
        yield _table(board, head, intervals)
    notes = ["No config could be ranked.", board.why_no_primary]
    if winner := board.winner:
        ties = verdict.ties(board) if ranking.has_marks(board) else ""
        notes = [
            f"{ranking.TIED} {ties}" if ties else verdict.not_compared(board),
            verdict.tie_break(board),
            verdict.no_gain(winner),
            verdict.correction(winner),
            verdict.against_primary(board),
            verdict.cost_of_points(board),
            verdict.calibration_warning(board),
            verdict.isotonic_ties(board),
        ]
    if hidden := len(board.leaderboard) - len(head):
        notes.append(f'Not shown: {hidden:,} more. "bench leaderboard --all" lists them.')
    yield notes
    yield from _sites(board)
    yield list(_unranked(board))


def _table(board: StoredBoard, head: list[LeaderboardRow], intervals: bool) -> Tabular:
    columns, rows = dict(ranking.columns(board)), [with_columns(row) for row in head]
    if intervals:
        beside = [metric for metric in board.headline if metric != board.metric]
        scores = [row for row in board.scores(values(head, "config"), beside) if row.is_primary]
        wide = {row.config: vars(row) for row in ranking.side_by_side(scores, "config")}
        rows = [with_columns(row, **wide.get(row.config, {})) for row in head]
        columns |= {ranking.short_heading(board, m): ranking.limits_cell(m) for m in beside}
    return displayed(rows, columns, essential=5)


def _sites(board: StoredBoard) -> Iterator[Item]:
    if board.design.kind == "sites" and board.winner:
        scores = read_site_scores(board, board.winner.config, ranking.interval_metrics(board))
        rows = ranking.side_by_side(scores, "site")
        yield [f"{board.winner.config} at each site, with a random-effects summary:"]
        yield displayed(rows, ranking.site_columns(board), essential=4)


def _unranked(board: StoredBoard) -> Iterator[str]:
    causes = verdict.unranked(board)
    for cause in causes[:MAX_CAUSES]:
        configs = f"{counted(len(cause.configs), 'config')} {cause.status}"
        yield f"{configs}: {cause.reason.rstrip('.')} ({listed(cause.configs, 2)})."
    if rest := causes[MAX_CAUSES:]:
        yield f"The view configs has {counted(len(rest), 'more cause')}."
