"""What a leaderboard amounts to, in the sentences that the terminal and the report share."""

import re
from operator import attrgetter

from duckdb import DuckDBPyConnection

from bench.errors import counted
from bench.report import wording
from bench.report.board import BASELINE, LEAKY, StoredBoard
from bench.report.document.text import listed
from bench.report.rows import Row, Rows, among, fetch, grouped

_NUMBER = re.compile(r"(?<!\w)\d+(\.\d+)?")


def leak_warning(board: StoredBoard) -> str:
    return (
        f"{LEAKY}: these rows were resampled before the split, so the test rows helped to make "
        "the training rows. The scores do not hold for new patients."
    )


def score(row: Row) -> str:
    """Return a metric's name and value, with its interval."""
    value = wording.in_words(row.estimate, row.ci_low, row.ci_high)
    return f"{wording.metric_name(row.metric)} {value}"


def best(winner: Row) -> str:
    which = "chosen" if winner.preselected else "best"
    return f"The {which} config is {winner.config}, with {score(winner)}."


def correction(winner: Row) -> str:
    if winner.development_estimate is not None:
        return (
            f"{winner.config} was chosen on the training rows alone, by its cross-validated "
            f"{wording.metric_name(winner.metric)} of "
            f"{wording.number(winner.development_estimate)}. On the test rows it has rank "
            f"{winner.rank}. Picking by the test rows would flatter its score."
        )
    models = winner.configs - (winner.baseline_estimate is not None)
    if winner.corrected_estimate is None or winner.preselected:
        return ""
    if models < 2 or winner.config == BASELINE:  # Nothing was picked.
        return ""
    value = wording.in_words(winner.corrected_estimate, winner.corrected_low, winner.corrected_high)
    return (
        f"Corrected for having been picked from {counted(models, 'config')}, the best "
        f"{wording.metric_name(winner.metric)} is {value}."
    )


def risks_off(board: StoredBoard) -> str:
    """Say so, with a cure, when the winner is poorly calibrated."""
    if not board.winner:
        return ""
    tolerated = [name for name, row in board.metrics.items() if row.tolerated_low is not None]
    wanted = f"{among('config', [board.winner.config])} AND {among('metric', tolerated)}"
    fault = miscalibration(board, board.rows("scores", where=wanted))
    if fault and board.winner.preselected:  # No calibration on the training rows knows that cohort.
        return fault
    if any(r.config == board.winner.config and r.calibration != "none" for r in board.leaderboard):
        return fault  # It is calibrated already.
    return fault and f'{fault} calibration = "sigmoid" usually helps.'


def miscalibration(board: StoredBoard, scores: Rows) -> str:
    """Say so when a config's interval of a calibration metric is clear of what is tolerated."""
    off = [
        f"{wording.metric_name(r.metric)} {wording.estimate(r.estimate, r.ci_low, r.ci_high)}"
        for r in sorted(scores, key=attrgetter("metric"), reverse=True)
        if r.is_primary and r.ci_low is not None and r.config != BASELINE
        if (limits := board.metrics[r.metric]).tolerated_low is not None
        if r.ci_high < limits.tolerated_low or r.ci_low > limits.tolerated_high
    ]
    if not off:
        return ""
    return (
        f"The risks that {scores[0].config} predicts are off: {listed(off)}. They are poorly "
        "calibrated, so do not read them as probabilities."
    )


def isotonic_ties(board: StoredBoard) -> str:
    """Say how far isotonic calibration moved an AUC, or that it may have where no twin shows it."""
    steps = attrgetter("imputer", "outliers", "scaler", "selector", "resampler", "model")
    rows = [row for row in board.leaderboard if row.roc_auc is not None]
    plain = {steps(row): row for row in rows if row.calibration == "none"}
    pairs = [(plain.get(steps(row)), row) for row in rows if row.calibration == "isotonic"]
    moved = [(a, b) for a, b in pairs if a and abs(a.roc_auc - b.roc_auc) > 5e-5]
    if moved:
        a, b = max(moved, key=lambda pair: abs(pair[0].roc_auc - pair[1].roc_auc))
        return (
            f"Isotonic calibration ties risks that differed, which changed the AUC of {a.config} "
            f"from {wording.number(a.roc_auc)} to {wording.number(b.roc_auc)}."
        )
    unknown = any(a is None for a, _ in pairs)
    return "Isotonic calibration ties risks that differed, which can change the AUC." * unknown


def missing_contrasts(board: StoredBoard) -> list[str]:
    """Name the declared contrasts that have no test on this board."""
    query = f"""
        SELECT DISTINCT config_a, config_b, metric FROM _contrasts WHERE run_id = {board.run_id}
        EXCEPT SELECT config_a, config_b, metric FROM comparisons
        WHERE {board.condition} AND family = 'contrasts' ORDER BY ALL"""
    return [
        f"The contrast {row.config_a} vs {row.config_b} has no test here: "
        f"the two do not both have a value of {wording.metric_name(row.metric)}."
        for row in fetch(board.connection, query)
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
    """Explain why two configs are both marked although their declared contrast is significant."""
    marked = {row.config for row in board.leaderboard if row.tied_with_best}
    if not any(marked.issuperset(pair) for pair in board.contrasts):
        return ""
    wanted = "family = 'contrasts' AND is_default AND p_value < 0.05"
    pairs = [
        f"{row.config_a} with {row.config_b}"
        for row in board.rows("comparisons", where=wanted, then="ORDER BY config_a, config_b")
        if row.metric == board.metric and {row.config_a, row.config_b} <= marked
    ]
    if not pairs:
        return ""
    return (
        "The marks allow for all rivals, so they are stricter than a declared contrast: that of "
        f"{listed(pairs)} is significant on its own."
    )


def tie_break(board: StoredBoard) -> str:
    """Say so when the winner shares the first rank, and won by its Brier score or RMSE."""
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
    rows = board.untested
    reason = "as their patients, or identical rows, are also among the training rows."
    return f"The tests leave out {counted(rows, 'row')}, {reason}" if rows else ""


def no_gain(winner: Row) -> str:
    """Say so when no config beats the baseline."""
    if winner.any_beats_baseline or winner.baseline_estimate is None:
        return ""
    return "No config beats the baseline by more than chance could explain."


def baseline(winner: Row) -> str:
    if winner.baseline_estimate is None or winner.config == BASELINE:
        return ""
    value = wording.number(
        winner.baseline_estimate, wording.decimals(winner.ci_low, winner.ci_high)
    )
    return f"The baseline, which ignores every feature, scores {value}."


def family(name: str, rows: Rows) -> str:
    """Say what one family of the view `comparisons` holds."""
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
    """Return skipped and failed configs by cause, as rows of status, reason and configs.

    Reasons that differ only in their numbers are one cause.
    """
    causes: dict[tuple[str, str], Row] = {}
    columns = "config, status, coalesce(reason, '') AS reason"
    for row in board.rows("configs", columns, "status <> 'complete'", "ORDER BY status, config"):
        key = (row.status, _NUMBER.sub("", row.reason))
        cause = causes.setdefault(key, Row(status=row.status, reason=row.reason, configs=[]))
        cause.configs.append(row.config)
    return sorted(causes.values(), key=lambda cause: (cause.status, -len(cause.configs)))
