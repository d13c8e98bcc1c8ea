"""Reads scores, ranks and tests over the data sets that share a validation design.

What is ranked is called a factor: whole configs, or one kind of step, such as the model. Its levels
are the alternatives, such as "svm" and "knn".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.results.board import StoredBoard
from bench.results.query import among, equals
from bench.warehouse.schema import literal

CONFIG = "config"
# What can be ranked: whole configs, or the levels of one axis of the matrix.
FACTORS = (
    CONFIG, "model", "resampler", "imputer", "outliers", "scaler", "selector", "calibration",
    "threshold",
)  # fmt: skip


@dataclass(frozen=True)
class Pool:
    """The configs that are compared, and the metric and the data sets that they are compared on."""

    boards: Sequence[StoredBoard]  # They share a run and a validation design.
    metric: str
    where: Mapping[str, Sequence[str]]  # The levels to which some factors are limited.

    def source(self, query: str) -> str:
        """Wrap `query` in SQL that defines two tables for it to read.

        `pool` has the configs' scores on each data set, and `ranks` has the ranks of the configs,
        models, resamplers and so on that follow from them.
        """
        first = self.boards[0]
        conditions = [
            f"run_id = {first.run_id}",
            equals("validation", first.validation),
            equals("metric", self.metric),
            *(among(factor, levels) for factor, levels in self.where.items()),
        ]
        return f"""(
            WITH pool AS (FROM _across_estimates WHERE {" AND ".join(conditions)}),
            ranks AS (FROM _ranks_by_dataset('pool'))
            {query}
        )"""


@dataclass(frozen=True)
class LevelScore:
    """The score on one data set of a config, or of one step as the mean of the configs with it."""

    factor: str
    name: str
    dataset: str
    value: float
    direction: int  # 1 where a higher value is better, and -1 where a lower one is.
    config_ids: list[int]


@dataclass(frozen=True)
class MeanRank:
    """The mean rank and mean score of a config or a step over data sets, with Friedman's test."""

    factor: str
    name: str
    mean_rank: float
    mean: float
    datasets: list[str]
    p_value: float | None


@dataclass(frozen=True)
class AcrossTest:
    """Wilcoxon's test of two configs or steps over data sets, with their wins, ties and losses."""

    validation: str
    metric: str
    factor: str
    a: str
    b: str
    datasets: int
    wins: int
    ties: int
    losses: int
    mean_difference: float
    ci_low: float | None
    ci_high: float | None
    p_value: float | None


@dataclass(frozen=True)
class AdjustedTest(AcrossTest):
    """A test of two configs or steps, with Holm's adjustment for testing all pairs."""

    p_holm: float | None


@dataclass(frozen=True)
class SingleTest(AcrossTest):
    """An unadjusted test of two configs or steps, which may be from different runs."""

    rank_biserial: float | None  # Positive when the test favours `a`.
    run_a: int
    run_b: int


@dataclass(frozen=True)
class Interval:
    """A config's 95% confidence interval on one data set."""

    config_id: int
    ci_low: float | None
    ci_high: float | None
    tied_with_best: bool | None  # On the suite's metric.


@dataclass(frozen=True)
class FindingKind:
    """The features of a data set about which the checks found something of one kind."""

    dataset: str
    kind: str
    features: list[str]
    casts_doubt: bool


def read_config_scores(pool: Pool) -> list[LevelScore]:
    """Return each config's score on each data set, including configs that have no mean rank."""
    source = f"{pool.source('FROM pool')} ORDER BY config_id"
    columns = {"factor": literal(CONFIG), "name": "config", "config_ids": "[config_id]"}
    return pool.boards[0].reader.select(LevelScore, source, **columns)


def read_level_scores(pool: Pool) -> list[LevelScore]:
    """Return each step's mean score on each data set, such as that of each model or resampler.

    The means are over matched configs, which differ in that one step and in nothing else.
    """
    source = f"{pool.source('FROM ranks')} WHERE NOT {equals('factor', CONFIG)} ORDER BY ALL"
    return pool.boards[0].reader.select(LevelScore, source)


def read_mean_ranks(pool: Pool) -> list[MeanRank]:
    """Return the mean ranks over data sets of the configs and of each kind of step, best first."""
    query = """SELECT factor, name, avg(rank) AS mean_rank, avg(value) AS mean,
            list(dataset) AS datasets, p_value, round(avg(score), 9) AS score
        FROM ranks JOIN _friedman_tests('ranks') USING (factor)
        GROUP BY factor, name, p_value"""
    source = f"{pool.source(query)} ORDER BY mean_rank, score DESC, name"
    return pool.boards[0].reader.select(MeanRank, source)


def read_tests(pool: Pool) -> list[AdjustedTest]:
    """Return the tests of all ordered pairs of configs, and of steps of the same kind."""
    source = pool.source("FROM _test_pairs('ranks')")
    return pool.boards[0].reader.select(AdjustedTest, f"{source} ORDER BY factor, a, b")


def read_critical_difference(pool: Pool, compared: int, datasets: int) -> float:
    """Return Nemenyi's critical difference between mean ranks."""
    query = f"SELECT _critical_difference({compared}, {datasets})"
    return float(pool.boards[0].reader.column(query)[0])


def read_intervals(pool: Pool) -> dict[int, Interval]:
    """Return each config's confidence interval, by config_id."""
    source = f"""_intervals LEFT JOIN _standings USING (run_id, config_id)
        WHERE {_of_metric(pool)} AND site IS NULL"""
    return {row.config_id: row for row in pool.boards[0].reader.select(Interval, source)}


def read_fold_scores(pool: Pool) -> dict[int, list[float | None]]:
    """Return each config's score in every fold, by config_id."""
    query = f"""SELECT config_id, list(test ORDER BY repeat, fold) FROM _fold_metrics
        WHERE {_of_metric(pool)} GROUP BY config_id"""
    return dict(pool.boards[0].reader.tuples(query))


def read_seconds(pool: Pool) -> dict[int, float]:
    """Return each config's seconds for one fold, over all stages, by config_id."""
    first = pool.boards[0]
    query = f"""SELECT config_id, sum(seconds) / count(DISTINCT (repeat, fold)) FROM _timings
        WHERE run_id = {first.run_id} GROUP BY config_id"""
    return dict(first.reader.tuples(query))


def _of_metric(pool: Pool) -> str:
    return f"run_id = {pool.boards[0].run_id} AND {equals('metric', pool.metric)}"


def compare_across(
    board: StoredBoard, a: str, other_run: int, b: str, metric: str, factor: str
) -> list[SingleTest]:
    """Test `a` against `b` over the data sets, once for each validation design.

    `a` is from the run of `board`, and `b` from `other_run`, which may be the same run. `factor`
    says what they name: "config", or a kind of step such as "model".
    """
    call = f"""compare_across(
        {board.run_id}, {literal(a)}, {other_run}, {literal(b)},
        on_metric := {literal(metric)}, by_axis := {literal(factor)}
    )"""
    return board.reader.select(SingleTest, call)


def read_differences(board: StoredBoard, test: SingleTest) -> dict[str, float]:
    """Return the difference between a test's two sides on each data set."""
    sides = f"{test.run_a}, {literal(test.a)}, {test.run_b}, {literal(test.b)}"
    query = f"""SELECT dataset, difference
        FROM _differences_by_dataset({sides}, {literal(test.metric)}, {literal(test.factor)})
        WHERE {equals("validation", test.validation)}"""
    return dict(board.reader.tuples(query))


def read_finding_kinds(board: StoredBoard) -> list[FindingKind]:
    """Return which kinds of issue the data checks found, in each data set of the run."""
    source = f"_findings WHERE run_id = {board.run_id} GROUP BY dataset, kind ORDER BY ALL"
    features = "list_sort(list_distinct(list(feature)))"
    return board.reader.select(
        FindingKind, source, features=features, casts_doubt="bool_or(casts_doubt)"
    )
