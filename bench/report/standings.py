"""The leaderboard's columns, as the terminal and the report show them."""

from collections.abc import Callable
from typing import Any

from bench.report import wording
from bench.report.board import StoredBoard
from bench.report.formats import Numeral
from bench.report.rows import Row

TIED = "*"
TIED_MEANS = f"{TIED} marks the best config and those that cannot be told from it."
BESIDE_TWO_CLASSES = ("roc_auc", "sensitivity", "specificity", "accuracy", "f1", "brier")
BESIDE_MORE_CLASSES = ("roc_auc", "accuracy", "balanced_accuracy", "mcc", "log_loss")
SHORT = {"sensitivity": "Sens.", "specificity": "Spec.", "accuracy": "Acc.", "brier": "Brier"}


def estimate_heading(metric: str) -> str:
    return f"{wording.metric_heading(metric)} (95% CI)"


def estimate_cell(row: Row) -> Numeral:
    return wording.estimate(row.estimate, row.ci_low, row.ci_high)


def columns(board: StoredBoard) -> dict[str, Callable[[Row], Any]]:
    """Rank, config, the suite's metric, then other metrics with the most wanted first."""
    beside = BESIDE_TWO_CLASSES if board.binary else BESIDE_MORE_CLASSES
    return {
        "Rank": lambda row: Numeral(f"{row.rank or '–'}{TIED if row.tied_with_best else ' '}"),
        "Config": lambda row: row.config,
        estimate_heading(board.metric): estimate_cell,
        **{
            SHORT.get(m) or wording.metric_heading(m): _score(m)
            for m in beside
            if m != board.metric
        },
    }


def _score(metric: str) -> Callable[[Row], Numeral]:
    return lambda row: wording.number(getattr(row, metric))
