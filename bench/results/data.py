"""What a run stored of a data set: its files, features, follow-up and sample size."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench.privacy import MIN_PATIENTS
from bench.results.board import StoredBoard
from bench.results.query import among


@dataclass(frozen=True)
class StoredFeature:
    feature: str
    kind: str  # "number", "binary" or "category".
    levels: list[str]
    label: str | None


@dataclass(frozen=True)
class DataFile:
    """A row of the view `participants`: a file's rows, and how many were excluded and why."""

    source: str
    sha256: str | None
    in_file: int
    outside_cohort: int
    no_outcome: int
    duplicates: int


@dataclass(frozen=True)
class FollowUp:
    """A row of the view `follow_up`, for the development or the external cohort."""

    dataset: str
    leaky: bool
    cohort: str
    horizon: float
    patients: int
    events: int
    competing_events: int
    censored: int
    censored_before_horizon: int
    median_follow_up: float | None
    follow_up_q1: float | None
    follow_up_q3: float | None
    observed: float | None
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class RequiredSize:
    """The patients that Riley's criteria require for the models with one number of parameters."""

    models: list[str]
    parameters: int
    patients: int  # Those that there were.
    required: int
    for_shrinkage: int | None
    for_optimism: int | None
    for_precision: int | None
    for_spread: int | None
    r2: float
    assumption: str


def read_features(board: StoredBoard) -> list[StoredFeature]:
    return board.select_data(StoredFeature, "_features", "true", "ORDER BY position")


def read_labels(board: StoredBoard) -> dict[str, str]:
    """Return each feature's descriptive label, unless another feature has the same one."""
    features = read_features(board)
    uses = Counter(each.label for each in features)
    return {f.feature: f.label for f in features if f.label is not None and uses[f.label] == 1}


def read_left_out_columns(board: StoredBoard) -> dict[str, str]:
    """Return each column that is not a feature, with the reason."""
    query = f"SELECT feature, reason FROM _left_out WHERE {board.data_condition} ORDER BY feature"
    return dict(board.reader.tuples(query))


def read_files(board: StoredBoard) -> list[DataFile]:
    """Return the row counts of the training file, and then of any external file.

    The list is empty for runs that were stored in warehouse format 1.
    """
    return board.select_data(DataFile, "participants", "true", "ORDER BY external")


def read_follow_up(board: StoredBoard) -> list[FollowUp]:
    return board.select_data(FollowUp, "follow_up", "true", "ORDER BY cohort")


def read_required_sizes(board: StoredBoard) -> list[RequiredSize]:
    """Return the sizes by Riley's criteria, which are only for clinical data."""
    if not board.is_clinical:
        return []
    then, models = "GROUP BY ALL ORDER BY parameters", "list(model ORDER BY model)"
    return board.select_data(RequiredSize, "sample_size", "true", then, models=models)


def read_smallest_cell(board: StoredBoard) -> int:
    """Return the smallest count, other than 0, that the suite lets Table 1 show."""
    query = f"SELECT smallest_cell FROM _runs WHERE run_id = {board.run_id}"
    (stated,) = board.reader.column(query)
    return MIN_PATIENTS if stated is None else int(stated)


def read_standard_deviations(board: StoredBoard, features: Iterable[str]) -> dict[str, float]:
    """Return the standard deviation of each of the features that is a number."""
    query = f"""SELECT feature, stddev_pop(value) FROM feature_values
        WHERE {board.data_condition} AND kind = 'number' AND {among("feature", sorted(features))}
        GROUP BY feature"""
    return dict(board.reader.tuples(query))


def read_spread_features(board: StoredBoard) -> set[str]:
    """Return the numeric features whose quartiles differ in the development rows."""
    query = f"""SELECT feature FROM feature_values JOIN cohort USING (run_id, dataset, row_id)
        WHERE {board.data_condition} AND kind = 'number' AND NOT external GROUP BY feature
        HAVING quantile_cont(value, 0.25) < quantile_cont(value, 0.75)"""
    return set(board.reader.column(query))


def read_row_values(board: StoredBoard, row_id: int) -> dict[str, float | str | None]:
    """Return one row's number or level of each feature, or None where it is missing."""
    query = f"""SELECT feature, value, level FROM feature_values
        WHERE {board.data_condition} AND row_id = {row_id}"""
    rows = board.reader.tuples(query)
    return {feature: level if value is None else value for feature, value, level in rows}


def count_incomplete_features(boards: Sequence[StoredBoard]) -> int:
    """Count the features that have a missing value in any of the given data sets."""
    datasets = among("dataset", (board.dataset for board in boards))
    query = f"""SELECT count(DISTINCT feature) FROM feature_values
        WHERE run_id = {boards[0].run_id} AND {datasets} AND value IS NULL AND level IS NULL"""
    return int(boards[0].reader.column(query)[0])


def read_leaking_datasets(boards: Sequence[StoredBoard]) -> set[str]:
    """Return the names of the data sets that keep a feature which may reveal the outcome."""
    datasets = among("dataset", (board.dataset for board in boards))
    query = f"""SELECT dataset FROM _findings
        WHERE run_id = {boards[0].run_id} AND kind = 'leak' AND {datasets}"""
    return set(boards[0].reader.column(query))
