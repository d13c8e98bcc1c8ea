"""A benchmark in one screen: the mean ranks, and each method against one of them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import median

from bench.errors import counted
from bench.privacy import without_library_text
from bench.report import verdict, wording
from bench.report.across import sentences
from bench.report.across.ranking import Ranking, rankings
from bench.report.document.prose import Item
from bench.report.document.tables import Numeral, StrongNumeral
from bench.report.document.text import listed
from bench.report.leaderboards import MAX_CAUSES
from bench.report.naming import numbers
from bench.report.rows import Columns, Row, cell, displayed, grouped
from bench.results.board import StoredBoard

_OF_A_TEST = (
    "wins", "ties", "losses", "mean_difference", "ci_low", "ci_high", "p_value", "p_holm",
)  # fmt: skip


def rows(ranking: Ranking) -> list[Row]:
    """Return a row for each ranked config or step, with its test against the reference."""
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
            **{c: getattr(ranking.tests.get(ranking.pair(name)), c, None) for c in _OF_A_TEST},
        )
        for name, rank in ranking.ranks.items()
    ]


def columns(ranking: Ranking) -> Columns:
    best, headings = ranking.best.mean_rank, headings_of_tests(ranking)

    def mean_rank(row: Row) -> Numeral:
        text = wording.number(row.mean_rank, 2)
        return StrongNumeral(text) if row.mean_rank == best else text

    return {
        wording.capital(ranking.noun): cell("name", ranking.heading),
        "Mean rank": mean_rank,
        f"Mean {ranking.metric_name}" if ranking.naming else "Mean": cell("mean", wording.number),
        headings["record"]: record_cell,
        headings["p_holm"]: cell("p_holm", partial(p_cell, ranking)),
        "Difference (95% CI)": difference_cell(ranking),
    }


def headings_of_tests(ranking: Ranking) -> dict[str, str]:
    """Return the headings of the wins, ties and losses, and of the p-value."""
    if not ranking.naming:
        return {"record": "W/T/L", "p_holm": "Holm p"}
    return {
        "record": "W/T/L of reference",
        "p_holm": "Adjusted p" if len(ranking.ranks) > 2 else "p",
    }


def p_cell(ranking: Ranking, p: float | None) -> Numeral:
    """Write a p-value. Journals do not print one as 1."""
    return Numeral(">0.99") if ranking.naming and p and p > 0.99 else wording.p_value(p)


def record_cell(row: Row) -> Numeral:
    return wording.NO_VALUE if row.wins is None else Numeral(f"{row.wins}/{row.ties}/{row.losses}")


def difference_cell(ranking: Ranking) -> Callable[[Row], Numeral]:
    """Return a function that writes each mean difference with the decimals of a typical one."""
    widths = [(test.ci_high or 0) - (test.ci_low or 0) for test in ranking.tests.values()]
    digits = wording.decimals(median(widths))

    def write(row: Row) -> Numeral:
        if row.mean_difference is None:
            return wording.NO_VALUE
        number = numbers.number if ranking.naming else wording.signed
        mean, low, high = (
            number(x, digits) for x in (row.mean_difference, row.ci_low, row.ci_high)
        )
        return Numeral(f"{mean} ({low} to {high})")

    return write


def title(ranking: Ranking) -> str:
    return f"{wording.capital(ranking.metric_name)} {sentences.setting(ranking, ranked=True)}."


def one_screen(boards: Sequence[StoredBoard], top: int) -> Iterator[Item]:
    """Yield what `bench run` prints for a benchmark."""
    found = rankings(boards)
    for ranking in found:
        yield [title(ranking)]
        if not ranking.ranks:
            yield [sentences.finding(ranking)]
            continue
        shown = ranking.top(top)
        yield displayed(
            [r for r in rows(ranking) if r.name in shown], columns(ranking), essential=5
        )
        remarks = [
            sentences.finding(ranking),
            sentences.record(ranking),
            sentences.brief_omissions(ranking),
            sentences.not_shown(ranking, shown),
        ]
        yield [" ".join(filter(None, remarks))]
    # The reasons are long, so they are listed only when there is no result to read instead.
    has_ranks = all(ranking.ranks for ranking in found)
    yield [
        *(
            [_failures(boards)]
            if has_ranks
            else islice(unranked(boards, to_share=False), MAX_CAUSES)
        ),
        left_out(boards, found),
        'For every score, run "bench leaderboard --across" or "bench report".',
    ]


def _failures(boards: Sequence[StoredBoard]) -> str:
    failed = [row for board in boards for row in board.configs if row.status == "failed"]
    configs, datasets = (len(grouped(failed, column)) for column in ("config", "dataset"))
    what = f"{counted(configs, 'config')} failed on {counted(datasets, 'data set')}"
    return f"{what}. The view failures has the reasons." if failed else ""


def unranked(boards: Sequence[StoredBoard], *, to_share: bool) -> Iterator[str]:
    """Describe each cause for which configs failed or were skipped, over all the data sets.

    A library's error can quote the data's values, so text `to_share` does not have it.
    """
    for cause in verdict.unranked(*boards):
        configs = list(dict.fromkeys(cause.configs))
        where = listed(list(dict.fromkeys(cause.datasets)), 1)
        what = f"{counted(len(configs), 'config')} {cause.status}"
        reason = without_library_text(cause.reason) if to_share else cause.reason
        yield f"{what} on {where}: {reason.rstrip('.')} ({listed(configs, 1)})."


def left_out(boards: Sequence[StoredBoard], found: Sequence[Ranking]) -> str:
    """Name the data sets that no ranking covers: leaky ones, and those with their own design."""
    ranked = {board.name for ranking in found for board in ranking.boards}
    names = [board.name for board in boards if board.name not in ranked]
    return f"Not compared across data sets: {listed(names)}." if names else ""
