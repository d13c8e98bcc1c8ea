"""A benchmark in one screen: the mean ranks, and each method against one of them."""

from collections.abc import Iterator, Sequence

from bench.errors import counted
from bench.report import verdict, wording
from bench.report.across import sentences
from bench.report.across.ranking import Ranking, rankings
from bench.report.document.prose import Item
from bench.report.document.tables import Numeral, StrongNumeral
from bench.report.document.text import listed
from bench.report.rows import Columns, Row, cell, displayed
from bench.results.board import StoredBoard

MAX_CAUSES = 2
_OF_A_TEST = (
    "wins", "ties", "losses", "mean_difference", "ci_low", "ci_high", "p_value", "p_holm",
)  # fmt: skip


def rows(ranking: Ranking) -> list[Row]:
    """Return each ranked level, best first, with its test against the ranking's reference."""
    return [
        Row(
            validation=ranking.boards[0].validation,
            metric=ranking.pool.metric,
            factor=ranking.factor,
            name=name,
            datasets=len(rank.datasets),
            mean_rank=rank.mean_rank,
            mean=rank.mean,
            against=ranking.reference,
            **{
                c: getattr(ranking.tests.get((name, ranking.reference)), c, None)
                for c in _OF_A_TEST
            },
        )
        for name, rank in ranking.ranks.items()
    ]


def columns(ranking: Ranking) -> Columns:
    best = ranking.best.mean_rank

    def mean_rank(row: Row) -> Numeral:
        text = wording.number(row.mean_rank, 2)
        return StrongNumeral(text) if row.mean_rank == best else text

    return {
        wording.capital(ranking.noun): cell("name"),
        "Mean rank": mean_rank,
        "Mean": cell("mean", wording.number),
        "W/T/L": record_cell,
        "Holm p": cell("p_holm", wording.p_value),
        "Difference (95% CI)": difference_cell,
    }


def record_cell(row: Row) -> Numeral:
    return wording.NO_VALUE if row.wins is None else Numeral(f"{row.wins}/{row.ties}/{row.losses}")


def difference_cell(row: Row) -> Numeral:
    return wording.difference(row.mean_difference, row.ci_low, row.ci_high)


def title(ranking: Ranking) -> str:
    return f"{wording.capital(ranking.metric_name)} {sentences.setting(ranking)}."


def one_screen(boards: Sequence[StoredBoard], top: int) -> Iterator[Item]:
    """Yield what `bench run` prints for a benchmark."""
    found = rankings(boards)
    for ranking in found:
        shown = ranking.top(top)
        yield [title(ranking)]
        if ranking.ranks:
            head = [row for row in rows(ranking) if row.name in shown]
            yield displayed(head, columns(ranking), essential=5)
        remarks = [sentences.record(ranking), sentences.not_shown(ranking, shown)]
        yield [
            " ".join(filter(None, remarks)) if ranking.ranks else "",
            sentences.finding(ranking),
            sentences.omissions(ranking),
        ]
    causes = list(unranked(boards))
    if len(causes) > MAX_CAUSES:
        causes[MAX_CAUSES:] = [
            f"The view configs has {counted(len(causes) - MAX_CAUSES, 'more cause')}."
        ]
    yield [
        *causes,
        left_out(boards, found),
        '"bench leaderboard" with --across has every score, and with --dataset one data set.',
    ]


def unranked(boards: Sequence[StoredBoard]) -> Iterator[str]:
    """Describe each cause for which configs failed or were skipped, over all the data sets."""
    for cause in verdict.unranked(*boards):
        configs = list(dict.fromkeys(cause.configs))
        where = listed(list(dict.fromkeys(cause.datasets)), 1)
        what = f"{counted(len(configs), 'config')} {cause.status}"
        yield f"{what} on {where}: {cause.reason.rstrip('.')} ({listed(configs, 1)})."


def left_out(boards: Sequence[StoredBoard], found: Sequence[Ranking]) -> str:
    """Name the boards that are in no ranking: the leaky ones, and those with their own design."""
    ranked = {board.name for ranking in found for board in ranking.boards}
    names = [board.name for board in boards if board.name not in ranked]
    return f"Not compared across data sets: {listed(names)}." if names else ""
