"""A stored run as polars frames. The warehouse file is open only during each call."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from bench.api.across import Benchmark, Reading, check_top
from bench.errors import BenchError
from bench.report import verdict
from bench.report.across import pair, sentences, summary
from bench.report.across.ranking import Question, answer, is_benchmark, rankings
from bench.report.across.table import paper_tables
from bench.report.document.prose import Item, passage
from bench.report.leaderboards import leaderboards
from bench.results.across import CONFIG, SingleTest
from bench.results.board import StoredBoard, boards_of
from bench.results.picking import pick_boards
from bench.results.runs import read_run_state
from bench.results.views import read_view_frame, records_frame
from bench.warehouse.file import read
from bench.warehouse.tags import RunName

if TYPE_CHECKING:
    import polars as pl

    from bench.api.warehouse import Warehouse
    from bench.export.estimator import ExportedModel
    from bench.suite.load import SuiteSource

FilePath = str | PathLike[str]


def absolute(path: FilePath) -> Path:
    """Return an absolute path, so that a notebook can change its folder and keep its runs."""
    return Path(path).expanduser().absolute()


class _View:
    """A descriptor for `Run`: the attribute `scores` reads the run's rows of the view `scores`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, run: Run, owner: type) -> pl.DataFrame:
        return self if run is None else run.view(self._name)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One run's results. Each view is read from the warehouse when it is asked for."""

    warehouse: Warehouse
    run_id: int | None  # None when the results had to wait, as another program held the file.
    suite: str
    fits_computed: int
    fits_reused: int
    warnings: dict[str, int]  # Each warning of the libraries, and how many fits gave it.
    _connect: Callable[[], Reading]
    _source: SuiteSource | None = None  # The suite, where this process ran it.
    tag: str | None = None

    leaderboard = _View()
    scores = _View()
    winners = _View()
    coefficients = _View()
    effects = _View()
    term_tests = _View()
    comparisons = _View()
    across_ranks = _View()
    across_comparisons = _View()
    predictions = _View()
    fold_metrics = _View()
    splits = _View()
    attributions = _View()
    timings = _View()
    failures = _View()
    findings = _View()

    @contextmanager
    def reading(self) -> Iterator[tuple[DuckDBPyConnection, int]]:
        """Yield a read-only connection, and this run's id in it."""
        with self._connect() as (connection, run_id):
            if read_run_state(connection, run_id) is None:
                raise BenchError(
                    f"There is no run {run_id} in {self.warehouse.path} any more. It was deleted, "
                    "or the file was replaced. Run the suite again."
                )
            yield connection, run_id

    def view(self, name: str) -> pl.DataFrame:
        """Return this run's rows of any view. `bench sql --views` lists them."""
        with self.reading() as (connection, run_id):
            return read_view_frame(connection, name, run_id)

    @property
    def across(self) -> pl.DataFrame:
        """Return a table of each config's score on each data set, with its mean rank.

        `bench leaderboard --across` prints the same table.
        """
        return Benchmark(self.reading, Question(), None).scores

    def benchmark(
        self,
        *,
        metric: str | None = None,
        by: str = CONFIG,
        where: Mapping[str, str | Sequence[str]] | None = None,
        against: str | None = None,
        spread: str | None = None,
        validation: str | None = None,
    ) -> Benchmark:
        """Compare configs across data sets, with the options of `bench leaderboard --across`.

        `where` keeps only the configs with the given steps, as in `{"model": ["svm", "knn"]}`.
        """
        levels = {a: [v] if isinstance(v, str) else list(v) for a, v in (where or {}).items()}
        question = Question(metric, by, levels, against, spread)
        return Benchmark(self.reading, question, validation).check()

    def compare_across(
        self,
        a: str,
        b: str | None = None,
        *,
        metric: str | None = None,
        by: str = CONFIG,
        against_run: RunName | None = None,
    ) -> pl.DataFrame:
        """Test `a` against `b` over all the data sets, as `bench compare A B --across`."""
        with self.reading() as (connection, run_id):
            wanted = pair.Pair(a, b, metric, by, against_run)
            return records_frame(SingleTest, pair.compare(boards_of(connection, run_id), wanted))

    def to_markdown(
        self,
        *,
        across: bool = False,
        top: int | None = None,
        dataset: str | None = None,
        validation: str | None = None,
    ) -> str:
        """Return the leaderboards, or the table of configs by data sets, as Markdown."""
        return passage(self._tables(across, top, dataset, validation), "markdown")

    def to_latex(
        self,
        *,
        across: bool = False,
        top: int | None = None,
        dataset: str | None = None,
        validation: str | None = None,
    ) -> str:
        """Return what `to_markdown` does as LaTeX, which needs the package booktabs."""
        return passage(self._tables(across, top, dataset, validation), "latex")

    def _tables(
        self, across: bool, top: int | None, dataset: str | None, validation: str | None
    ) -> list[Item]:
        check_top(top)
        with self.reading() as (connection, run_id):
            boards = pick_boards(connection, run_id, dataset, validation)
            skipped = [] if dataset else verdict.skipped_datasets(connection, run_id)
            if across:
                return [*paper_tables(answer(boards, Question()), top), skipped]
            return [*leaderboards(boards, top, intervals=True), skipped]

    def report(
        self,
        out: FilePath | None = None,
        *,
        dataset: str | None = None,
        validation: str | None = None,
    ) -> Path:
        """Write what `bench report` writes, and give its folder. The default is reports/SUITE."""
        from bench.report.write import write_report

        # Opening the file stores any waiting results. Those that still wait are read from a copy.
        with read(self.warehouse.path) as stored, self.reading() as (connection, run_id):
            if read_run_state(stored, run_id) != read_run_state(connection, run_id):
                raise BenchError(
                    f"This run's results wait until {self.warehouse.path} is free. "
                    "Close other connections to it, and try again."
                )
        return write_report(
            warehouse=self.warehouse.path,
            out=out,
            run_id=run_id,
            dataset=dataset,
            validation=validation,
        )

    def export(
        self,
        path: FilePath | None = None,
        config: str | None = None,
        *,
        dataset: str | None = None,
        validation: str | None = None,
        suite: SuiteSource | None = None,
        portable: bool = False,
        overwrite: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> ExportedModel:
        """Refit a config, by default the winner, on all rows. A path saves it and its card.

        The model is portable if the path ends in .json, or with `portable`.
        A run from `bench.open` needs its `suite`, as the warehouse holds neither files nor code.
        """
        from bench.export import files
        from bench.export.record import read_record
        from bench.export.refit import refit_on_all_rows
        from bench.progress import observer
        from bench.runner import Options, planned
        from bench.suite.load import load_suite

        suite = self._source if suite is None else suite
        if suite is None:
            raise BenchError('A past run needs its suite to export, as in suite="study.toml".')
        if path is not None:
            files.check_free(path := Path(path).expanduser(), overwrite)
            portable = portable or files.is_portable(path)
        with self.reading() as (connection, run_id):
            record = read_record(connection, run_id, config, dataset, validation)
        options = Options(self.warehouse.path, jobs, scheduler, observer=observer(progress))
        with planned(load_suite(suite), options) as (plan, executor):
            model = refit_on_all_rows(plan, executor, record, portable)
        if path is not None:
            model.save(path, overwrite)
        return model

    def __repr__(self) -> str:
        name = "Run" if self.run_id is None else f"Run {self.run_id}"
        lines = [f"{name} ({self.tag}) of {self.suite}" if self.tag else f"{name} of {self.suite}"]
        try:
            with self.reading() as (connection, run_id):
                lines += _findings(boards_of(connection, run_id))
        except BenchError as error:
            lines.append(str(error))
        return "\n".join(lines)


def _findings(boards: Sequence[StoredBoard]) -> Iterator[str]:
    """Yield a line with the main result on each data set, or across them if there are many."""
    if is_benchmark(boards):
        yield from (f"{summary.title(each)} {sentences.finding(each)}" for each in rankings(boards))
        return
    for board in boards:
        if best := board.winner:
            remarks = [verdict.best(best), verdict.correction(best)]
            remarks += [verdict.against_primary(board), verdict.no_gain(best)]
            yield f"{board.name}: {' '.join(filter(None, remarks))}"
