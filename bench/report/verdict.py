"""The sentences that interpret a leaderboard. Each function returns "" where it does not apply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from duckdb import DuckDBPyConnection

from bench.errors import counted
from bench.report import wording
from bench.report.document.text import listed
from bench.report.rows import grouped
from bench.results.board import BASELINE, LEAKY, StoredBoard
from bench.results.comparisons import (
    PRIMARY,
    Comparison,
    read_contrasts,
    read_primary_comparisons,
    read_untested_contrasts,
)
from bench.results.points import read_cost, read_points_configs
from bench.results.runs import StoredMetric, read_skipped_datasets
from bench.results.scores import Score, Winner

_NUMBER = re.compile(r"(?<!\w)\d+(\.\d+)?")


def leak_warning(board: StoredBoard) -> str:
    if not board.leaky:
        return ""
    return (
        f"{LEAKY}: these rows were resampled before the split, so the test rows helped to make "
        f"the training rows. The scores do not hold for new {board.person}s."
    )


def score(row: Score | Winner) -> str:
    """Return a metric's name and value, with its confidence interval."""
    value = wording.in_words(row.estimate, row.ci_low, row.ci_high)
    return f"{wording.metric_name(row.metric)} {value}"


def best(winner: Winner) -> str:
    if winner.is_primary_model:
        return f"The primary model is {winner.config}, with {score(winner)}."
    which = "chosen" if winner.preselected else "best"
    return f"The {which} config is {winner.config}, with {score(winner)}."


def correction(winner: Winner) -> str:
    """Say how the winner's score allows for its having been picked as the best."""
    if winner.is_primary_model:
        return (
            f"{winner.config} was declared in advance as the primary model, so its score needs no "
            "correction for selection."
        )
    if winner.development_estimate is not None:
        return (
            f"{winner.config} was chosen on the training rows alone, by its cross-validated "
            f"{wording.metric_name(winner.metric)} of "
            f"{wording.number(winner.development_estimate)}. On the test rows it has rank "
            f"{winner.rank}. Picking by the test rows would overstate its score."
        )
    if winner.corrected_estimate is None or winner.preselected:
        return ""
    if winner.candidates < 2 or winner.config == BASELINE:  # Nothing was picked.
        return ""
    value = wording.in_words(winner.corrected_estimate, winner.corrected_low, winner.corrected_high)
    return (
        f"Corrected for having been picked from {counted(winner.candidates, 'config')}, the best "
        f"{wording.metric_name(winner.metric)} is {value}."
    )


def against_primary(board: StoredBoard) -> str:
    """Say that the primary model has no score, or that another config scores better than it."""
    winner = board.winner
    if why := board.why_no_primary:
        return f"{why} {winner.config} is shown in its place." if winner else why
    if not winner or not winner.is_primary_model or winner.rank == 1:
        return ""
    top = board.leaderboard[0]
    value = wording.in_words(top.estimate, top.ci_low, top.ci_high)
    found = f"{top.config} scores better, with {wording.metric_name(top.metric)} {value}"
    test = next((r for r in read_primary_comparisons(board) if r.config_a == top.config), None)
    if test is None or test.p_holm is None:
        return f"{found}."
    difference = wording.difference(test.difference, test.ci_low, test.ci_high)
    return f"{found}. The difference is {difference}, with Holm p {wording.p_value(test.p_holm)}."


def cost_of_points(board: StoredBoard) -> str:
    """Say how the best points score compares with the best config that is not one."""
    simple = read_points_configs(board)
    config = next((row.config for row in board.leaderboard if row.config in simple), None)
    if not (test := config and read_cost(board, config)):
        return ""
    difference = wording.difference(test.difference, test.ci_low, test.ci_high)
    return (
        f"The cost of simplicity: {config} minus {test.config_b} is "
        f"{difference.replace('(', '(95% CI ')} in {wording.metric_name(test.metric)}."
    )


def calibration_warning(board: StoredBoard) -> str:
    """Warn if the winner is poorly calibrated, and suggest a fix where there is one."""
    if not board.winner:
        return ""
    tolerated = [name for name, row in board.metrics.items() if row.tolerated_low is not None]
    problem = miscalibration(board, board.scores([board.winner.config], tolerated))
    if board.design.kind in ("external", "temporal"):  # The training rows cannot know that cohort.
        return problem
    if any(r.config == board.winner.config and r.calibration != "none" for r in board.leaderboard):
        return problem  # It is calibrated already.
    return problem and f'{problem} calibration = "sigmoid" usually helps.'


def miscalibration(board: StoredBoard, scores: Sequence[Score]) -> str:
    """Warn if a calibration metric's confidence interval is wholly outside its tolerated range."""
    off = [
        f"{wording.metric_name(r.metric)} {wording.estimate(r.estimate, r.ci_low, r.ci_high)}"
        for r in sorted(scores, key=attrgetter("metric"), reverse=True)
        if r.is_primary and r.config != BASELINE and _is_outside(r, board.metrics[r.metric])
    ]
    if not off:
        return ""
    return (
        f"The risks that {scores[0].config} predicts are poorly calibrated: {listed(off)}. "
        "Do not read them as probabilities."
    )


def _is_outside(score: Score, metric: StoredMetric) -> bool:
    low, high = metric.tolerated_low, metric.tolerated_high
    if low is None or high is None or score.ci_low is None or score.ci_high is None:
        return False
    return score.ci_high < low or score.ci_low > high


def isotonic_ties(board: StoredBoard) -> str:
    """Say how far isotonic calibration changed an AUC.

    Where the same config was not also run without calibration, say only that it may have.
    """
    aucs = [(row, row.roc_auc) for row in board.leaderboard if row.roc_auc is not None]
    plain = {row.pipeline: (row.config, auc) for row, auc in aucs if row.calibration == "none"}
    isotonic = [(row.pipeline, auc) for row, auc in aucs if row.calibration == "isotonic"]
    changes = [(*plain[steps], auc) for steps, auc in isotonic if steps in plain]
    if changes:
        config, before, after = max(changes, key=lambda change: abs(change[1] - change[2]))
        if abs(before - after) > 5e-5:
            return (
                f"Isotonic calibration ties risks that differed, which changed the AUC of {config} "
                f"from {wording.number(before)} to {wording.number(after)}."
            )
    if len(changes) < len(isotonic):
        return "Isotonic calibration ties risks that differed, which can change the AUC."
    return ""


def missing_contrasts(board: StoredBoard) -> list[str]:
    """Return a sentence for each of the suite's declared comparisons that has no test."""
    return [
        f"The contrast {a} vs {b} has no test here: "
        f"the two do not both have a value of {wording.metric_name(metric)}."
        for a, b, metric in read_untested_contrasts(board)
    ]


def ties(board: StoredBoard) -> str:
    """Say which configs are not significantly worse than the best, and which were not compared."""
    winner = board.winner
    if not winner or winner.others_tied < 0 or winner.configs == 1:
        return ""
    top = "the best on the test rows" if winner.preselected else "the best"
    if winner.others_tied:
        others = counted(winner.others_tied, "other config")
        verb = "is" if winner.others_tied == 1 else "are"
        found = f"{others} {verb} not significantly worse than {top}."
    else:
        has_all = all(row.rank for row in board.leaderboard) and not unranked(board)
        which = "config" if has_all else "config with a rank"
        found = f"Every other {which} is significantly worse than {top}."
    return " ".join(filter(None, [found, stricter_than_contrasts(board), not_compared(board)]))


def not_compared(board: StoredBoard) -> str:
    """Name the complete configs that have no value of the suite's metric."""
    names = [row.config for row in board.leaderboard if row.rank is None]
    if not names:
        return ""
    has, was = ("has", "it was") if len(names) == 1 else ("have", "they were")
    return f"{listed(names)} {has} no {wording.metric_name(board.metric)}, so {was} not compared."


def stricter_than_contrasts(board: StoredBoard) -> str:
    """Explain why two configs both tie with the best, though a declared test tells them apart."""
    marked = {row.config for row in board.leaderboard if row.tied_with_best}
    if not any(marked.issuperset(pair) for pair in board.contrasts):
        return ""
    pairs = [
        f"{row.config_a} with {row.config_b}"
        for row in read_contrasts(board)
        if row.p_value is not None and row.p_value < 0.05
        if row.metric == board.metric and {row.config_a, row.config_b} <= marked
    ]
    if not pairs:
        return ""
    return (
        "The marks allow for all rivals, so they are stricter than a declared contrast: that of "
        f"{listed(pairs)} is significant on its own."
    )


def tie_break(board: StoredBoard) -> str:
    """Say that the winner shares the first rank and won by its Brier score or RMSE, if it did."""
    if not board.winner or board.winner.preselected or board.winner.config == BASELINE:
        return ""
    first, *others = (row for row in board.leaderboard if row.rank == 1)
    metric = "rmse" if first.brier is None else "brier"
    worse = [r.config for r in others if (getattr(r, metric) or 0) > (getattr(first, metric) or 0)]
    if not worse:
        return ""
    return (
        f"{first.config} ties with {listed(worse)}, and wins by its better "
        f"{wording.metric_name(metric)}."
    )


def left_out(board: StoredBoard) -> str:
    """Say how many rows could not be tested, if any."""
    rows = board.untested
    reason = f"as their {board.person}s, or identical rows, are also among the training rows."
    return f"The tests leave out {counted(rows, 'row')}, {reason}" if rows else ""


def no_gain(winner: Winner) -> str:
    """Warn if no config is significantly better than the baseline."""
    if winner.any_beats_baseline is not False or winner.baseline_estimate is None:
        return ""
    return "No config beats the baseline by more than chance could explain."


def baseline(winner: Winner) -> str:
    if winner.baseline_estimate is None or winner.config == BASELINE:
        return ""
    value = wording.number(
        winner.baseline_estimate, wording.decimals(winner.ci_low, winner.ci_high)
    )
    return f"The baseline, which ignores every feature, scores {value}."


def family(board: StoredBoard, name: str, rows: Sequence[Comparison]) -> str:
    """Introduce a table of comparisons: one family of the view `comparisons`."""
    what = {
        BASELINE: "Each config minus the baseline",
        PRIMARY: "Each config minus the primary model",
    }.get(name, "The suite's contrasts")
    metrics = listed([wording.metric_name(metric) for metric in grouped(rows, "metric")])
    tests = listed([wording.name_of_test(board, test) for test in grouped(rows, "test")])
    return (
        f"{what}, in {metrics} ({tests}). "
        f"Holm's adjustment is over {counted(rows[0].family_size, 'test')}."
    )


def skipped_datasets(connection: DuckDBPyConnection, run_id: int) -> list[str]:
    skipped = read_skipped_datasets(connection, run_id)
    return [f"Skipped the data set {name}: {reason}" for name, reason in skipped.items()]


@dataclass(frozen=True)
class Cause:
    """A reason for which some configs have no rank."""

    status: str  # "failed" or "skipped".
    reason: str
    configs: list[str]
    datasets: list[str]  # That of each config.


def unranked(*boards: StoredBoard) -> list[Cause]:
    """Group the failed and skipped configs by cause.

    Reasons that differ only in their numbers are one cause.
    """
    causes: dict[tuple[str, str], Cause] = {}
    for row in (row for board in boards for row in board.configs):
        if row.status != "complete":
            reason = row.reason or ""
            key = (row.status, _NUMBER.sub("", reason))
            cause = causes.setdefault(key, Cause(row.status, reason, [], []))
            cause.configs.append(row.config)
            cause.datasets.append(row.dataset)
    return sorted(causes.values(), key=lambda cause: (cause.status, -len(cause.configs)))
