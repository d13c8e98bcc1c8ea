"""Shows a run's data summary, messages and progress on standard error."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from time import monotonic
from typing import Any

from bench.data.table import Table
from bench.engine.executor import Observer
from bench.errors import counted
from bench.plan.board import Board
from bench.plan.plan import Plan
from bench.report.document.text import listed, printable
from bench.report.wording import span
from bench.results.board import MIN_BENCHMARK_DATASETS

_SECONDS_BETWEEN_LINES = 10
_MAX_FINDINGS_SHOWN = 8


def duration(seconds: float) -> str:
    """Write a length of time in round seconds, minutes or hours."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.0f} h"


def summary(table: Table) -> str:
    """Describe a data set's size and outcome in one line, followed by any external file's."""
    own, *others = (
        [table.outcome]
        if table.external is None
        else [table.outcome[table.external == side] for side in (False, True)]
    )
    size = f"{counted(len(own), 'row')}, {counted(len(table.features), 'feature')}"
    external = (f" External file: {counted(len(o), 'row')}; {o.summary()}." for o in others)
    return f"{table.name}: {size}. {table.target}: {own.summary()}.{''.join(external)}"


def summary_of_many(tables: Sequence[Table]) -> str:
    """Describe a benchmark's data sets together, and name those that the checks warn about."""
    rows, features = span([len(t.outcome) for t in tables]), span([len(t.features) for t in tables])
    doubted = [t.name for t in tables if any(finding.casts_doubt for finding in t.findings)]
    warnings = f" The checks warn about {listed(doubted)}." if doubted else ""
    return (
        f"{len(tables):,} data sets, with {rows} rows and {features} features.{warnings} "
        "`bench check` describes each."
    )


def why_unranked(board: Board) -> str:
    """Explain why a board's configs cannot be ranked, or return "" if they can.

    They cannot if the suite's metric is undefined in every test part.
    """
    metric = board.suite.metric
    if any(board.table.outcome[part.rows].can_score(metric) for part in board.parts):
        return ""
    return (
        f"No config can be ranked on {board.table.name} ({board.validation}): no test part holds "
        f'two classes, so {metric} is undefined. Set metric = "accuracy" or "brier", '
        "or choose other parts."
    )


class PlainLines(Observer):
    """Progress as lines of text, for a log or a pipe."""

    def planned(self, plan: Plan) -> None:
        for name, reason in plan.absent.items():
            self.notify(f"Skipping {name}: {reason}")
        for reason in filter(None, map(why_unranked, plan.boards)):
            self.notify(reason)
        if any(isinstance(spec.data, Table) for spec in plan.suite.datasets.values()):
            return  # A validation describes its cohort itself.
        if len(plan.tables) >= MIN_BENCHMARK_DATASETS:
            self.notify(summary_of_many(plan.tables))
            return
        for table in plan.tables:
            self.notify(summary(table))
            findings = sorted(table.findings, key=lambda finding: not finding.casts_doubt)
            for finding in findings[:_MAX_FINDINGS_SHOWN]:
                self.notify(f"  - {finding.message}")
            if more := findings[_MAX_FINDINGS_SHOWN:]:
                self.notify(f"  - {len(more):,} more: `bench check` lists them all.")

    def notify(self, message: str) -> None:
        print(printable(message), file=sys.stderr)

    def begin(self, phase: str, jobs: int) -> None:
        self._phase, self._jobs, self._shown_at = phase, jobs, monotonic()
        self.notify(f"{phase}: {jobs:,} to do")

    def advance(self, done: int, seconds_left: float) -> None:
        if monotonic() - self._shown_at >= _SECONDS_BETWEEN_LINES and done < self._jobs:
            self._shown_at = monotonic()
            left = duration(seconds_left)
            self.notify(f"{self._phase}: {done:,} of {self._jobs:,}, about {left} left")


class Bar(PlainLines):
    """A progress bar, for a terminal."""

    _bar: Any

    def notify(self, message: str) -> None:
        width = shutil.get_terminal_size().columns
        lines = textwrap.fill(
            printable(message), width, subsequent_indent="    ", break_on_hyphens=False
        )
        print(lines, file=sys.stderr)

    def begin(self, phase: str, jobs: int) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

        self._bar = Progress(
            "{task.description}",
            BarColumn(bar_width=30),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            "{task.fields[left]}",
            console=Console(stderr=True),
            refresh_per_second=4,
            transient=True,
        )
        self._task = self._bar.add_task(phase, total=jobs, left="")
        self._bar.start()

    def advance(self, done: int, seconds_left: float) -> None:
        self._bar.update(self._task, completed=done, left=f"about {duration(seconds_left)} left")

    def end(self) -> None:
        self._bar.stop()


def observer(shown: bool) -> Observer:
    """Return a progress bar for a terminal, lines of text otherwise, or a silent observer."""
    if not shown:
        return Observer()
    return Bar() if sys.stderr.isatty() else PlainLines()
