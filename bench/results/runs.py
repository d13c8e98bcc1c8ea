"""Stored runs, with their data sets and validation designs."""

from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection

from bench.errors import counted
from bench.results.query import Reader

STATUSES = ("censored", "event", "competing event")  # The classes of a time to event, in order.


@dataclass(frozen=True)
class StoredRun:
    """A row of the view `runs`."""

    run_id: int
    suite: str
    status: str
    fits_computed: int
    fits_reused: int
    metric: str
    lower_is_better: bool
    seed: int
    description: str | None
    versions: dict[str, str]
    warnings: dict[str, int] | None
    prevalences: list[float] | None
    matched_sensitivity: float
    thresholds: list[float] | None
    tag: str | None

    @property
    def title(self) -> str:
        """Return the run's name for use in a sentence, such as "run 3 (v2) of study"."""
        return f"run {self.run_id}{f' ({self.tag})' if self.tag else ''} of {self.suite}"


@dataclass(frozen=True)
class RunSummary:
    """A run as `bench runs` lists it."""

    run_id: int
    suite: str
    status: str
    latest: bool
    started_at: datetime
    finished_at: datetime | None
    seconds: float | None
    metric: str | None
    configs: int
    fits_computed: int | None
    fits_reused: int | None
    tag: str | None
    git_commit: str | None
    git_dirty: bool | None


@dataclass(frozen=True)
class StoredDataset:
    """A row of the view `datasets`, for a data set that was not skipped."""

    dataset: str
    source: str
    sha256: str | None
    from_file: bool
    credit: str | None
    population: str | None
    resampled_before_split: str | None
    n_rows: int  # With those of any external file.
    n_external: int
    n_features: int
    n_groups: int | None
    weighted: bool
    weight_column: str | None
    target: str
    target_label: str | None
    follow_up_column: str | None
    follow_up_label: str | None
    outcome: str  # Only for finding its metrics. Ask the flags below what the outcome can do.
    classes: list[str]  # The classes, or the statuses of a time to event. Empty for values.
    class_counts: list[int]
    positive: str | None
    horizons: list[float]
    predicts_classes: bool
    predicts_risk: bool  # One risk: that of the positive class, or of the event by a horizon.
    predicts_values: bool
    has_horizon: bool
    has_competing_events: bool

    @property
    def n_development(self) -> int:
        """Count the rows outside any external file."""
        return self.n_rows - self.n_external

    @property
    def target_name(self) -> str:
        return self.target_label or self.target

    @property
    def follow_up_name(self) -> str:
        return self.follow_up_label or self.follow_up_column or ""

    @property
    def event(self) -> str | None:
        """Return the class or status whose risk is predicted, or None if there is no such one."""
        return self.classes[STATUSES.index("event")] if self.has_horizon else self.positive


@dataclass(frozen=True)
class StoredDesign:
    """A row of the view `boards`: the validation design that was used on one data set."""

    dataset: str
    validation: str
    leaky: bool
    kind: str
    folds: int
    repeats: int
    test_share: float | None
    validation_share: float | None
    inner_folds: int | None
    grouped: bool

    @property
    def has_several_parts(self) -> bool:
        return self.folds * self.repeats > 1

    @property
    def setting(self) -> str:
        """Describe the validation setting in words, such as "in cross-validation"."""
        return {
            "kfold": "in cross-validation",
            "bootstrap": "out of bag",
            "holdout": "on the holdouts" if self.repeats > 1 else "on the holdout",
            "sites": "at left-out sites",
            "temporal": "in the later cohort",
            "external": "in the external cohort",
            "all_rows": "in the main cohort",
        }[self.kind]

    @property
    def protocol(self) -> str:
        """Describe the design in words, such as "5-fold cross-validation, repeated 2 times"."""
        if self.kind == "bootstrap":
            return f"{counted(self.repeats, 'bootstrap sample')}, tested out of bag"
        if self.kind == "holdout":
            held = [share for share in (self.validation_share, self.test_share) if share]
            shares = "/".join(f"{100 * share:.3g}" for share in [1 - sum(held), *held])
            phrase = f"{shares} {'holdout' if len(held) == 1 else 'train/validation/test split'}"
        else:
            phrase = {
                "kfold": f"{self.folds}-fold cross-validation",
                "sites": f"leaving out each of {counted(self.folds, 'site')} in turn",
                "temporal": "training on earlier rows and testing on later ones",
                "external": "testing on an external file",
                "all_rows": "testing on all rows, with nothing trained",
            }[self.kind]
        return f"{phrase}, repeated {self.repeats} times" if self.repeats > 1 else phrase


@dataclass(frozen=True)
class StoredMetric:
    """What the warehouse says of a metric, for one kind of outcome."""

    outcome: str
    metric: str
    title: str
    short: str | None
    reads: str
    shown: str
    headline: int | None  # Its place among the metrics that a leaderboard shows.
    tolerated_low: float | None  # The range in which a calibration metric counts as good.
    tolerated_high: float | None
    best: str  # "highest", "lowest" or a number.

    @property
    def ideal(self) -> float | None:
        """Return the best value of a metric that can be too high or too low, such as a slope."""
        return None if self.best in ("highest", "lowest") else float(self.best)

    # These two are None unless the suite declared the metric.
    definition: str | None
    pooled: bool | None


def read_runs(connection: DuckDBPyConnection) -> list[StoredRun]:
    """Return the runs in the order in which they started, which a merge does not change."""
    return Reader(connection).select(StoredRun, "runs ORDER BY started_at, run_id")


def read_run_summaries(connection: DuckDBPyConnection) -> list[RunSummary]:
    configs = "(SELECT count(DISTINCT config) FROM configs c WHERE c.run_id = runs.run_id)"
    return Reader(connection).select(RunSummary, "runs ORDER BY run_id", configs=configs)


def read_run_state(connection: DuckDBPyConnection, run_id: int) -> tuple[str, str] | None:
    """Return a run's unique token and its status, or None if the warehouse has no such run."""
    query = f"SELECT token, status FROM _runs WHERE run_id = {run_id}"
    return next(iter(Reader(connection).tuples(query)), None)


def read_skipped_datasets(connection: DuckDBPyConnection, run_id: int) -> dict[str, str]:
    """Return each data set that a run skipped, with the reason."""
    query = f"""SELECT dataset, skipped FROM _datasets
        WHERE run_id = {run_id} AND skipped IS NOT NULL ORDER BY dataset"""
    return dict(Reader(connection).tuples(query))


def read_datasets(reader: Reader, run_id: int) -> list[StoredDataset]:
    return reader.select(
        StoredDataset,
        f"""_datasets LEFT JOIN (
            SELECT dataset, count(*) AS n FROM _rows
            WHERE run_id = {run_id} AND external GROUP BY dataset
        ) USING (dataset) WHERE run_id = {run_id} AND skipped IS NULL""",
        n_external="coalesce(n, 0)",
        **{name: f"coalesce({name}, [])" for name in ("classes", "class_counts", "horizons")},
    )


def read_designs(reader: Reader, run_id: int) -> list[StoredDesign]:
    """Return the validation designs that a run used on each data set, in the suite's order.

    Data sets that were resampled before the split come last.
    """
    source = "_boards JOIN _datasets USING (run_id, dataset)"
    return reader.select(StoredDesign, f"{source} WHERE run_id = {run_id} ORDER BY leaky, board_id")
