"""How results depend on the training rows: optimism, stability and learning curves."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.results.board import StoredBoard
from bench.results.query import equals


@dataclass(frozen=True)
class Optimism:
    """A metric corrected by Harrell's bootstrap. The confidence interval is that of `corrected`."""

    config: str
    metric: str
    apparent: float | None
    optimism: float | None
    corrected: float | None
    ci_low: float | None
    ci_high: float | None
    out_of_bag: float | None


@dataclass(frozen=True)
class Stability:
    """How much a patient's prediction varies between bootstrap samples, as means over patients."""

    config: str
    instability: float | None
    width: float | None
    reclassified: float | None
    draws: float  # The bootstrap samples that left a patient out.


@dataclass(frozen=True)
class StabilityBin:
    """The mean prediction, and its mean 95% range, of patients with similar predictions."""

    config: str
    risk: float
    low: float
    high: float


@dataclass(frozen=True)
class LearningPoint:
    """A point of a learning curve: the score when only a share of the patients is trained on.

    `gain` is the improvement from training on all of them instead.
    """

    config: str
    share: float
    train_size: float
    estimate: float | None
    ci_low: float | None
    ci_high: float | None
    gain: float | None
    gain_low: float | None
    gain_high: float | None
    reason: str | None  # Why it has no score.


def read_configs_with_optimism(board: StoredBoard) -> list[str]:
    return board.column("optimism", "DISTINCT config")


def read_optimism(board: StoredBoard, configs: Sequence[str]) -> list[Optimism]:
    rows, metrics = board.select_configs(configs, Optimism, "optimism"), list(board.metrics)
    return sorted(rows, key=lambda row: (configs.index(row.config), metrics.index(row.metric)))


def read_stability(board: StoredBoard, configs: Sequence[str]) -> list[Stability]:
    means = {name: f"avg({name})" for name in ("instability", "reclassified", "draws")}
    means["width"] = "avg(risk_high - risk_low)"
    return board.select_configs(configs, Stability, "stability", "true", "GROUP BY config", **means)


def read_stability_bins(
    board: StoredBoard, configs: Sequence[str], bins: int
) -> list[StabilityBin]:
    binned = f"""(
        SELECT *, ntile({bins}) OVER (
            PARTITION BY run_id, dataset, validation, config ORDER BY mean_probability, row_id
        ) AS bin
        FROM stability
    )"""
    means = {"risk": "avg(mean_probability)", "low": "avg(risk_low)", "high": "avg(risk_high)"}
    then = "GROUP BY config, bin ORDER BY bin"
    return board.select_configs(configs, StabilityBin, binned, "true", then, **means)


def read_learning_curves(board: StoredBoard, configs: Sequence[str]) -> list[LearningPoint]:
    """Return the learning curves in the suite's metric."""
    if not board.run_has_rows("_learning_curves"):  # The view is slow to plan, and mostly empty.
        return []
    wanted = equals("metric", board.metric)
    return board.select_configs(configs, LearningPoint, "learning_curves", wanted, "ORDER BY share")
