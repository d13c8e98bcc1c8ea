"""What a leaderboard amounts to, in the sentences that the terminal and the report share."""

import re

from duckdb import DuckDBPyConnection

from bench.errors import counted
from bench.report import wording
from bench.report.board import BASELINE, LEAKY, StoredBoard
from bench.report.document.text import listed
from bench.report.rows import Row, Rows, fetch, grouped

_NUMBER = re.compile(r"(?<!\w)\d+(\.\d+)?")


def leak_warning(board: StoredBoard) -> str:
    return (
        f"{LEAKY}: these rows were resampled before the split, so the test rows helped to make "
        "the training rows. The scores do not hold for new patients."
    )


def best(winner: Row) -> str:
    which = "chosen" if winner.preselected else "best"
    sentence = (
        f"The {which} config is {winner.config}, with {wording.metric_name(winner.metric)} "
        f"{wording.number(winner.estimate)}"
    )
    if winner.ci_low is None:
        return f"{sentence}."
    return f"{sentence} (95% interval {wording.interval(winner.ci_low, winner.ci_high)})."


def correction(winner: Row) -> str:
    if winner.development_estimate is not None:
        return (
            f"{winner.config} was chosen on the training rows alone, by its cross-validated "
            f"{wording.metric_name(winner.metric)} of "
            f"{wording.number(winner.development_estimate)}. On the test rows it has rank "
            f"{winner.rank}. Report its score: picking by the test rows would flatter."
        )
    if winner.corrected_estimate is None or winner.preselected:
        return ""
    return (
        f"Corrected for having been picked from {counted(winner.configs, 'config')}, the best "
        f"{wording.metric_name(winner.metric)} is {wording.number(winner.corrected_estimate)}."
    )


def ties(winner: Row) -> str:
    if winner.others_tied < 0:
        return ""
    top = "the best on the test rows" if winner.preselected else "the best"
    if winner.others_tied == 0:
        return f"Every other config can be told from {top}."
    return f"{counted(winner.others_tied, 'other config')} cannot be told from {top}."


def left_out(board: StoredBoard) -> str:
    rows = sum(fold.left_out for fold in board.rows("folds", "left_out"))
    reason = "as their patients, or identical rows, are also among the training rows."
    return f"The tests leave out {counted(rows, 'row')}, {reason}" if rows else ""


def no_gain(winner: Row) -> str:
    """Empty when some config beats the baseline."""
    if winner.any_beats_baseline or winner.baseline_estimate is None:
        return ""
    return "No config beats the baseline by more than chance could explain."


def baseline(winner: Row) -> str:
    if winner.baseline_estimate is None or winner.config == BASELINE:
        return ""
    score = wording.number(winner.baseline_estimate)
    return f"The baseline, which ignores every feature, scores {score}."


def family(name: str, rows: Rows) -> str:
    """What one family of the view `comparisons` holds."""
    what = "Each config minus the baseline" if name == BASELINE else "The suite's contrasts"
    metrics = listed([wording.metric_name(metric) for metric in grouped(rows, "metric")])
    tests = listed([wording.name_of_test(test) for test in grouped(rows, "test")])
    return (
        f"{what}, in {metrics} ({tests}). "
        f"Holm's adjustment is over {counted(rows[0].family_size, 'test')}."
    )


def skipped_datasets(connection: DuckDBPyConnection, run_id: int) -> list[str]:
    query = f"FROM datasets WHERE run_id = {run_id} AND skipped IS NOT NULL ORDER BY dataset"
    return [
        f"Skipped the data set {row.dataset}: {row.skipped}" for row in fetch(connection, query)
    ]


def unranked(board: StoredBoard) -> list[Row]:
    """Skipped and failed configs by cause, as rows of status, reason and configs.

    Reasons that differ only in their numbers are one cause.
    """
    causes: dict[tuple[str, str], Row] = {}
    columns = "config, status, coalesce(reason, '') AS reason"
    for row in board.rows("configs", columns, "status <> 'complete'", "ORDER BY status, config"):
        key = (row.status, _NUMBER.sub("", row.reason))
        cause = causes.setdefault(key, Row(status=row.status, reason=row.reason, configs=[]))
        cause.configs.append(row.config)
    return sorted(causes.values(), key=lambda cause: (cause.status, -len(cause.configs)))
