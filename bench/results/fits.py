"""What happened inside the fits: tuning, ensembles, selection, calibration, resampling and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bench.results.board import BASELINE, StoredBoard
from bench.results.query import among, equals
from bench.warehouse.schema import literal

if TYPE_CHECKING:
    import polars as pl

STAGES = ("tune", "prepare", "fit", "predict")


@dataclass(frozen=True)
class PartScores:
    """A metric on the training, validation and test rows, as means over folds."""

    config: str
    metric: str
    train_score: float | None
    validation_score: float | None
    test_score: float | None


@dataclass(frozen=True)
class TunedValue:
    """A value of a hyperparameter, and the number of folds in which tuning chose it."""

    config: str
    member: str
    parameter: str
    value: str
    folds: int


@dataclass(frozen=True)
class EnsembleMember:
    config: str
    member: str
    folds: int  # Those in which it took part. The other figures are means over them.
    weight: float | None
    inner_score: float | None


@dataclass(frozen=True)
class SelectedFeature:
    config: str
    selector: str
    feature: str
    times_selected: int
    fits: int
    frequency: float


@dataclass(frozen=True)
class ThresholdRange:
    """The median and the range of the thresholds that a config's folds chose."""

    config: str
    median: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class Recalibration:
    """The median and the range, over folds, of a sigmoid recalibration's coefficients."""

    config: str
    output: str  # The class or the horizon.
    folds: int
    intercept: float
    lowest_intercept: float
    highest_intercept: float
    slope: float
    lowest_slope: float
    highest_slope: float


@dataclass(frozen=True)
class ClassCount:
    """The training rows of a class before and after resampling, as means over fits."""

    resampler: str
    class_: str
    rows_before: float
    rows_after: float
    share_unchanged: float | None  # Of the fits, those whose rows the resampler left as they were.
    outliers_removed: float | None


@dataclass(frozen=True)
class Timing:
    """The mean seconds that a config of one model took in each stage, over all folds."""

    model: str
    configs: int
    tune: float | None
    prepare: float | None
    fit: float | None
    predict: float | None
    total: float


def read_part_scores(
    board: StoredBoard, configs: Sequence[str], metrics: Sequence[str]
) -> list[PartScores]:
    """Return the configs' scores on their training, validation and test rows.

    A config that has only test scores is left out.
    """
    wanted = f"{among('metric', metrics)} AND coalesce(train_score, validation_score) IS NOT NULL"
    return board.select_configs(configs, PartScores, "part_scores", wanted, "ORDER BY metric DESC")


def read_tuned_values(board: StoredBoard, configs: Sequence[str]) -> list[TunedValue]:
    view, then = "chosen_parameters", "GROUP BY ALL ORDER BY member, parameter, folds DESC, value"
    return board.select_configs(configs, TunedValue, view, "tuned", then, folds="count(*)")


def read_ensemble_members(board: StoredBoard) -> list[EnsembleMember]:
    means = {"folds": "count(*)", "weight": "avg(weight)", "inner_score": "avg(inner_score)"}
    then = "GROUP BY ALL ORDER BY folds DESC, member"
    return board.select(EnsembleMember, "ensemble_members", "true", then, **means)


def read_selecting_configs(board: StoredBoard) -> list[str]:
    """Return the configs that have a feature selector."""
    return board.column("selection_frequency", "DISTINCT config")


def read_selected_features(board: StoredBoard, configs: Sequence[str]) -> list[SelectedFeature]:
    view, order = "selection_frequency", "ORDER BY frequency DESC, feature"
    return board.select_configs(configs, SelectedFeature, view, "times_selected > 0", order)


def read_removed_outliers(board: StoredBoard) -> dict[str, float]:
    """Return each outlier filter, with the mean number of rows that it removed from a fit."""
    query = f"""SELECT outliers, avg(outliers_removed)
        FROM _keys JOIN _members USING (run_id, config_id)
        WHERE {board.condition} AND outliers <> 'none' GROUP BY outliers ORDER BY outliers"""
    return dict(board.reader.tuples(query))


def read_threshold_ranges(board: StoredBoard) -> list[ThresholdRange]:
    """Return a row for each config that does not use the default threshold."""
    return board.select(
        ThresholdRange,
        "thresholds",
        "threshold <> 'default'",
        "GROUP BY config",
        median="median(chosen_threshold)",
        lowest="min(chosen_threshold)",
        highest="max(chosen_threshold)",
    )


def read_thresholds(board: StoredBoard, configs: Sequence[str]) -> list[float]:
    """Return the threshold that each fold of the configs used."""
    return board.column("thresholds", "chosen_threshold", among("config", configs))


def read_recalibrations(board: StoredBoard) -> list[Recalibration]:
    summaries = {
        prefix + name: f"{function}({name})"
        for name in ("intercept", "slope")
        for prefix, function in (("", "median"), ("lowest_", "min"), ("highest_", "max"))
    }
    then = "GROUP BY config, output ORDER BY try_cast(output AS DOUBLE), output"
    view = "recalibrations"
    return board.select(Recalibration, view, "true", then, folds="count(*)", **summaries)


def read_class_counts(board: StoredBoard) -> list[ClassCount]:
    means = {name: f"avg({name})" for name in ("rows_before", "rows_after", "outliers_removed")}
    return board.select(
        ClassCount,
        "class_counts",
        f"config <> {literal(BASELINE)}",
        "GROUP BY resampler, class ORDER BY resampler, class",
        share_unchanged="avg(no_op::INTEGER)",
        **means,
    )


def read_timings(board: StoredBoard) -> list[Timing]:
    return board.select(
        Timing,
        "timings",
        "true",
        "GROUP BY model ORDER BY round(total, 6) DESC, model",
        configs="count(DISTINCT config)",
        total="sum(seconds) / configs",
        **{stage: f"sum(seconds) FILTER (stage = '{stage}') / configs" for stage in STAGES},
    )


def read_predictions(board: StoredBoard, config: str) -> "pl.DataFrame":
    """Return a config's test predictions as they are stored, by repeat, fold and row."""
    query = f"""SELECT p.* FROM _predictions p JOIN _keys USING (run_id, config_id)
        WHERE {board.condition} AND {equals("config", config)} ORDER BY repeat, fold, row_id"""
    predictions: pl.DataFrame = board.reader.connection.sql(query).pl()
    return predictions
