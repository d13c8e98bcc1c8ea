"""The columns of leaderboards and other tables of scores, for the terminal and the report."""

from collections.abc import Callable, Sequence
from typing import Any

from bench.report import wording
from bench.report.document.tables import Numeral, StrongNumeral
from bench.report.rows import Columns, Row, Rows, as_dict, cell, grouped
from bench.results.board import BASELINE, StoredBoard
from bench.results.comparisons import Comparison

TIED = "*"
TIED_MEANS = (
    f"{TIED} marks the best config and those that are not significantly worse, allowing for all "
    "rivals."
)

_SCORE = ("metric", "estimate", "ci_low", "ci_high")


def estimate_heading(board: StoredBoard, metric: str) -> str:
    return f"{short_heading(board, metric)} (95% CI)"


def short_heading(board: StoredBoard, metric: str) -> str:
    return board.metrics[metric].short or wording.capital(wording.metric_name_on(board, metric))


def estimate_cell(row: Any) -> Numeral:
    return wording.estimate(row.estimate, row.ci_low, row.ci_high)


def has_marks(board: StoredBoard) -> bool:
    """Return whether a leaderboard stars the configs that tie with the best.

    It does not if only one config is ranked.
    """
    ranked = [row for row in board.leaderboard if row.rank is not None]
    return len(ranked) > 1 and any(row.tied_with_best for row in ranked)


def columns(board: StoredBoard) -> Columns:
    """Return the columns of rank, config, the suite's metric, and the headline metrics."""
    beside = [metric for metric in board.headline if metric != board.metric]
    mark = TIED if has_marks(board) else " "

    def main_score(row: Any) -> Numeral:
        is_best = row.rank == 1 and len(board.leaderboard) > 1
        return StrongNumeral(estimate_cell(row)) if is_best else estimate_cell(row)

    return {
        "Rank": lambda row: Numeral(f"{row.rank or '–'}{mark if row.tied_with_best else ' '}"),
        "Config": lambda row: row.config,
        estimate_heading(board, board.metric): main_score,
        **{short_heading(board, m): cell(m, wording.number) for m in beside},
    }


def interval_metrics(board: StoredBoard) -> list[str]:
    """Return the few metrics that fit side by side with their confidence intervals."""
    usual = [metric for metric in board.metrics if metric in board.headline[:3]]
    return list(dict.fromkeys([board.metric, *usual]))


def side_by_side(rows: Rows, key: str) -> list[Row]:
    """Pivot scores into one row for each `key`, with columns such as auc, auc_low and auc_high."""
    wide = []
    for part in grouped(rows, key).values():
        cells = {name: value for name, value in as_dict(part[0]).items() if name not in _SCORE}
        for row in part:
            cells[row.metric] = row.estimate
            cells[f"{row.metric}_low"], cells[f"{row.metric}_high"] = row.ci_low, row.ci_high
        wide.append(Row(**cells))
    return wide


def limits_cell(
    name: str, write: Callable[..., Numeral] = wording.estimate
) -> Callable[[Any], Numeral]:
    """Return a function that writes the column `name` with `name_low` and `name_high` as its CI."""
    names = (name, f"{name}_low", f"{name}_high")
    return lambda row: write(*(getattr(row, each, None) for each in names))


def site_columns(board: StoredBoard) -> Columns:
    scores = {}
    for metric in interval_metrics(board):
        title = board.metrics[metric].short or wording.capital(wording.fold_metric_name(metric))
        scores[f"{title} (95% CI)"] = limits_cell(metric)
    return {"Site": cell("site"), **scores, "Rows": cell("test_size")}


def comparison_columns(*, adjusted: bool) -> Columns:
    """Return the columns of a difference and its p-value, from `comparisons` or `compare`."""
    holm: Columns = {"Holm p": lambda row: wording.p_value(row.p_holm)} if adjusted else {}
    return {
        "Difference (95% CI)": lambda row: wording.difference(
            row.difference, row.ci_low, row.ci_high
        ),
        "p": lambda row: wording.p_value(row.p_value),
        **holm,
    }


def family_columns(family: str, rows: Sequence[Comparison]) -> Columns:
    """Return the table columns for the comparisons with the baseline, or for declared pairs."""
    several_metrics = len(grouped(rows, "metric")) > 1

    def pair(row: Comparison) -> str:
        if family == BASELINE:
            return row.config_a
        metric = f" ({wording.metric_name(row.metric)})" if several_metrics else ""
        return f"{row.config_a} vs {row.config_b}{metric}"

    return {"Config" if family == BASELINE else "Pair": pair, **comparison_columns(adjusted=True)}
