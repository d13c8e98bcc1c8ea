"""A run's results across its data sets, as frames, tables and figures."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.report.across import sentences, summary
from bench.report.across.ranking import Question, Ranking, answer
from bench.report.across.table import exact_rows, paper_tables
from bench.report.document.prose import passage
from bench.report.rows import Row
from bench.results.picking import pick_boards

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

Reading = AbstractContextManager[tuple[DuckDBPyConnection, int]]


@dataclass(frozen=True, repr=False)
class Benchmark:
    """A comparison across data sets of configs, or of one kind of step, such as the models.

    `Run.benchmark` makes one.
    """

    _reading: Callable[[], Reading]
    _question: Question
    _validation: str | None

    @property
    def scores(self) -> pl.DataFrame:
        """Return a row for each config or step, with its score and CI on each data set."""
        with self._rankings() as rankings:
            return _frame(exact_rows(rankings))

    @property
    def ranks(self) -> pl.DataFrame:
        """Return the mean ranks over the data sets, each with a test against the best.

        If `Run.benchmark` was given `against`, the tests are against that instead.
        """
        with self._rankings() as rankings:
            return _frame([row for ranking in rankings for row in summary.rows(ranking)])

    def to_markdown(self, top: int | None = None) -> str:
        """Return the table for a paper, with the sentences that explain it."""
        return self._table(top, "markdown")

    def to_latex(self, top: int | None = None) -> str:
        """Return what `to_markdown` does as LaTeX, which needs the package booktabs."""
        return self._table(top, "latex")

    def figures(self) -> dict[str, Figure]:
        """Return matplotlib figures by name: ranks, differences, time, and "sweep of STEP"."""
        from bench.report.across.pictures import pictures
        from bench.report.figures.style import styled

        with self._rankings() as rankings:
            if len(rankings) > 1:
                designs = ", ".join(ranking.boards[0].validation for ranking in rankings)
                raise BenchError(f"Figures are of one design. Choose with validation=: {designs}.")
            found = pictures(rankings[0])
        return {name: styled(picture.draw) for name, picture in found.items()}

    def __repr__(self) -> str:
        with self._rankings() as rankings:
            return "\n".join(f"{summary.title(r)} {sentences.finding(r)}" for r in rankings)

    def check(self) -> Benchmark:
        """Raise an error if the metric, a config or a step does not exist, and else return self."""
        with self._rankings():
            return self

    def _table(self, top: int | None, format: str) -> str:
        check_top(top)
        with self._rankings() as rankings:
            return passage(paper_tables(rankings, top), format)

    @contextmanager
    def _rankings(self) -> Iterator[list[Ranking]]:
        with self._reading() as (connection, run_id):
            boards = pick_boards(connection, run_id, validation=self._validation)
            yield answer(boards, self._question)


def check_top(top: object) -> None:
    if top is not None and (not isinstance(top, int) or top < 1):
        raise BenchError(f"top needs a whole number from 1 up, not {top!r}.")


def _frame(rows: Sequence[Row]) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame([vars(row) for row in rows], infer_schema_length=None)
