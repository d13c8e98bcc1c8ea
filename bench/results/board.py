"""Reads the results of a board: one data set under one validation design, in a stored run."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

from duckdb import DuckDBPyConnection

from bench.errors import counted
from bench.results.query import R, Reader, among, equals
from bench.results.runs import (
    StoredDataset,
    StoredDesign,
    StoredMetric,
    StoredRun,
    read_datasets,
    read_designs,
)
from bench.results.scores import BoardKey, Claim, LeaderboardRow, Score, StoredConfig, Winner

BASELINE = "baseline"
LEAKY = "LEAKY"
MIN_BENCHMARK_DATASETS = 5  # With this many, results are shown across the data sets.
AVERAGE_PRECISION = "average_precision"
# A population that starts with one of these nouns is called by it throughout.
_PERSON = re.compile(r"(participant|adult|infant|resident|respondent|individual|donor)s\b", re.I)
# Each metric's title. `boards_of` reads them from the warehouse, as importing bench.metrics
# would add NumPy's import to every command.
METRIC_TITLES: dict[str, str] = {}


class _HasConfig(Protocol):
    @property
    def config(self) -> str: ...


OfConfig = TypeVar("OfConfig", bound=_HasConfig)
OfBoard = TypeVar("OfBoard", bound=BoardKey)


@dataclass(frozen=True)
class StoredBoard:
    """The stored results of one data set under one validation design, in one run.

    Only the package `bench.results` calls the methods that take or return SQL.
    """

    reader: Reader  # Shared by the boards of a run.
    run: StoredRun
    design: StoredDesign
    data: StoredDataset
    has_siblings: bool  # Whether its data set has other designs too.
    metrics: dict[str, StoredMetric]  # Those that its outcome has.
    scope: str = "true"  # A SQL condition for the boards of the run that are read together.

    @property
    def run_id(self) -> int:
        return self.run.run_id

    @property
    def metric(self) -> str:
        """Return the suite's metric, which ranks the configs."""
        return self.run.metric

    @property
    def dataset(self) -> str:
        return self.design.dataset

    @property
    def validation(self) -> str:
        return self.design.validation

    @property
    def leaky(self) -> bool:
        """Return whether the data were resampled before the split, on purpose."""
        return self.design.leaky

    @property
    def name(self) -> str:
        name = f"{self.dataset} / {self.validation}" if self.has_siblings else self.dataset
        return f"{name} ({LEAKY})" if self.leaky else name

    @property
    def title(self) -> str:
        """Return a heading with the data set's name, its development rows and the design."""
        title = f"{self.name}: {counted(self.data.n_development, 'row')}, {self.design.protocol}"
        if self.design.kind == "external":
            title += f" of {counted(self.data.n_external, 'row')}"
        return title

    @property
    def headline(self) -> list[str]:
        """Return the metrics that a leaderboard also shows, the most important first."""
        places = {m.headline: name for name, m in self.metrics.items() if m.headline is not None}
        return [places[place] for place in sorted(places)]

    @property
    def adjusts_average_precision(self) -> bool:
        """Return whether the stored estimates of average precision are adjusted for chance."""
        if self.data.weighted or not self.design.has_several_parts:
            return False
        query = f"SELECT 1 FROM _boards WHERE run_id = {self.run_id} AND widening IS NOT NULL"
        return bool(self.reader.column(query))  # Runs of format 1 have neither.

    @property
    def has_visits(self) -> bool:
        """Return whether patients can have several rows, which a column of the data identifies.

        Groups that only keep identical rows together do not count.
        """
        own = self.data_condition
        query = f"""SELECT 1 FROM _left_out WHERE {own} AND reason = 'the group column'
            UNION SELECT 1 FROM _findings WHERE {own} AND kind = 'group'"""
        return bool(self.data.n_groups and self.reader.column(query))

    @property
    def is_clinical(self) -> bool:
        """Return whether reports treat the rows as patients.

        In a suite of many data sets, they do so only with a `[clinical]` section or a follow-up.
        """
        query = f"""SELECT clinical IS NOT false OR {MIN_BENCHMARK_DATASETS} > (
            SELECT count(*) FROM _datasets d WHERE d.run_id = r.run_id AND NOT leaky
        ) FROM _runs r WHERE run_id = {self.run_id}"""
        return self.data.has_horizon or bool(self.reader.column(query)[0])

    @property
    def unit(self) -> str:
        """Return the noun for one row of the data: "patient" where that is true, or "row"."""
        return "patient" if self.is_clinical and not (self.leaky or self.has_visits) else "row"

    @property
    def person(self) -> str:
        """Return the noun for what one row, or one group of rows, describes."""
        if named := _PERSON.match(self.data.population or ""):
            return named[1].lower()
        return "patient" if self.is_clinical else "case"

    @property
    def untested(self) -> int:
        """Count the rows left out of the tests, as their patients also have training rows."""
        return sum(self.column("folds", "left_out"))

    @cached_property
    def configs(self) -> list[StoredConfig]:
        """Return all the configs, sorted by name, including those that failed or were skipped."""
        return self._select_with_others(StoredConfig, "configs", "ORDER BY config")

    @cached_property
    def leaderboard(self) -> list[LeaderboardRow]:
        return self._select_with_others(LeaderboardRow, "leaderboard")

    @cached_property
    def winner(self) -> Winner | None:
        return next(iter(self._select_with_others(Winner, "winners")), None)

    @cached_property
    def primary(self) -> StoredConfig | None:
        """Return the config that the suite declared in advance, even if it failed or was skipped.

        It is also the winner, unless it has no score.
        """
        return next((row for row in self.configs if row.is_primary_model), None)

    @property
    def why_no_primary(self) -> str:
        """Say why the config that was declared in advance has no score, or return "" if it has."""
        if not (primary := self.primary) or (self.winner and self.winner.is_primary_model):
            return ""
        what = {"failed": "failed", "skipped": "was skipped"}.get(primary.status, "has no score")
        reason = primary.reason or f"its {METRIC_TITLES[self.metric]} is undefined"
        return f"The primary model, {primary.config}, {what}: {reason.rstrip('.')}."

    def label(self, axis: str, name: str) -> str | None:
        """Return the suite's label for a step or an ensemble, or None if it gave none.

        A value of a sweep keeps its hyperparameters, as in "the forest (max_depth=5)".
        """
        query = f"SELECT name, label FROM _labels WHERE run_id = {self.run_id} AND "
        labels = dict(self.reader.tuples(query + equals("axis", axis)))
        declared, _, swept = name.partition("(")
        if name not in labels and declared in labels:
            return f"{labels[declared]} ({swept}"
        return labels.get(name)

    @cached_property
    def ranked(self) -> list[LeaderboardRow]:
        """Return the leaderboard without the baseline, in the order that chose the winner.

        Under external and temporal validation, that is by the scores on the training rows. A
        primary config comes first.
        """
        rows = [row for row in self.leaderboard if row.config != BASELINE]
        if (primary := self.winner) and primary.is_primary_model:
            return sorted(rows, key=lambda row: row.config != primary.config)
        if not (winner := self.winner) or (best := winner.development_estimate) is None:
            return rows

        def distance_from_winner(row: LeaderboardRow) -> tuple[bool, float]:
            own = math.inf if row.development_estimate is None else row.development_estimate
            return row.config != winner.config, abs(own - best)

        return sorted(rows, key=distance_from_winner)

    def top(self, count: int | None) -> list[LeaderboardRow]:
        """Return the leaderboard's first rows, and always the winner and the baseline."""
        always = (BASELINE, self.winner and self.winner.config)
        return [
            row
            for place, row in enumerate(self.leaderboard)
            if count is None or place < count or row.config in always
        ]

    def scores(self, configs: Sequence[str], metrics: Sequence[str] | None = None) -> list[Score]:
        """Return the configs' scores at every horizon, by default for every metric."""
        wanted = "true" if metrics is None else among("metric", metrics)
        return self.select_configs(configs, Score, "scores", wanted)

    @property
    def contrasts(self) -> list[tuple[str, str]]:
        """Return the pairs of configs that the suite compares, in its order."""
        return self.reader.tuples(
            f"SELECT config_a, config_b FROM _contrasts WHERE run_id = {self.run_id} ORDER BY rowid"
        )

    @cached_property
    def claims(self) -> list[Claim]:
        if not self.run_has_rows("_claims"):  # The view is slow to plan, and most suites list none.
            return []
        return self._select_with_others(Claim, "claims", "ORDER BY claim")

    @property
    def data_condition(self) -> str:
        """Return the SQL condition that selects this run and data set."""
        return f"run_id = {self.run_id} AND {equals('dataset', self.dataset)}"

    @property
    def condition(self) -> str:
        """Return the SQL condition that selects this run, data set and validation design."""
        return f"{self.data_condition} AND {equals('validation', self.validation)}"

    def run_has_rows(self, table: str) -> bool:
        query = f"SELECT 1 FROM {table} WHERE run_id = {self.run_id} LIMIT 1"
        return bool(self.reader.column(query))

    def column(self, view: str, expression: str, where: str = "true", then: str = "") -> list[Any]:
        """Evaluate a SQL expression on a view's rows for this run, data set and design."""
        return self.reader.column(
            f"SELECT {expression} FROM {view} WHERE {self.condition} AND ({where}) {then}"
        )

    def select(
        self, record: type[R], view: str, where: str = "true", then: str = "", /, **expressions: str
    ) -> list[R]:
        """Return a view's rows for this run, data set and design, as instances of `record`.

        `where` is a further SQL condition, and `then` holds the clauses that follow it, such as
        ORDER BY. `expressions` gives SQL for the fields that are not columns of the view.
        """
        source = f"{view} WHERE {self.condition} AND ({where}) {then}"
        return self.reader.select(record, source, **expressions)

    def select_data(
        self, record: type[R], view: str, where: str = "true", then: str = "", /, **expressions: str
    ) -> list[R]:
        """Return a view's rows for this run and data set, whatever the validation design."""
        source = f"{view} WHERE {self.data_condition} AND ({where}) {then}"
        return self.reader.select(record, source, **expressions)

    def select_configs(
        self,
        configs: Sequence[str],
        record: type[OfConfig],
        view: str,
        where: str = "true",
        then: str = "",
        /,
        **expressions: str,
    ) -> list[OfConfig]:
        """Return some configs' rows of a view, in the order of `configs` and then of the query."""
        if not configs:
            return []
        wanted = f"{among('config', sorted(configs))} AND ({where})"
        places = {config: place for place, config in enumerate(dict.fromkeys(configs))}
        rows = self.select(record, view, wanted, then, **expressions)
        return sorted(rows, key=lambda row: places[row.config])

    def _select_with_others(
        self, record: type[OfBoard], view: str, then: str = ""
    ) -> list[OfBoard]:
        """Return a view's rows for this data set and design, filtered in Python.

        The query covers all the data sets in `scope`, so that they share its cached result.
        """
        source = f"{view} WHERE run_id = {self.run_id} AND {self.scope} {then}"
        rows = self.reader.select(record, source)
        return [r for r in rows if (r.dataset, r.validation) == (self.dataset, self.validation)]


def boards_of(connection: DuckDBPyConnection, run_id: int) -> list[StoredBoard]:
    """Return a run's results, as one `StoredBoard` for each data set and validation design.

    They are in the suite's order, but data sets that were resampled before the split come last.
    """
    reader = Reader(connection)
    runs = reader.select(StoredRun, f"runs WHERE run_id = {int(run_id)}")
    datasets = {data.dataset: data for data in read_datasets(reader, run_id)}
    designs = read_designs(reader, run_id)
    metrics = reader.select(
        StoredMetric, f"_run_metrics WHERE run_id = {int(run_id)} ORDER BY position"
    )
    METRIC_TITLES.update({each.metric: each.title for each in metrics})
    names = [design.dataset for design in designs]
    boards = []
    for design in designs:
        data = datasets[design.dataset]
        own = {each.metric: each for each in metrics if each.outcome == data.outcome}
        has_siblings = names.count(design.dataset) > 1
        boards.append(StoredBoard(reader, runs[0], design, data, has_siblings, own))
    METRIC_TITLES[AVERAGE_PRECISION] = _average_precision_title(boards)
    return boards


def _average_precision_title(boards: list[StoredBoard]) -> str:
    """Return the title for average precision, which says whether it was adjusted for chance."""
    adjusted = [b.adjusts_average_precision for b in boards if AVERAGE_PRECISION in b.metrics]
    if not any(adjusted):
        return "average precision"
    where = "" if all(adjusted) else " where unweighted folds are averaged"
    return f"average precision adjusted for chance{where}"
