"""What a board's configs predict, which decides the sections that apply and their words."""

from collections.abc import Callable

from bench.report import wording
from bench.report.board import StoredBoard


def has(board: StoredBoard, what: str) -> bool:
    """Return whether a board has calls, risks, values, follow_up, or a column of `datasets`."""
    data = board.data
    found = {
        "calls": data.classes and not data.horizons,
        "risks": data.positive is not None or data.horizons,
        "values": not data.classes,
        "follow_up": data.horizons,
    }
    return bool(found[what]) if what in found else getattr(data, what) is not None


def has_competing_events(board: StoredBoard) -> bool:
    return has(board, "follow_up") and any(board.data.class_counts[2:])


def name(board: StoredBoard) -> str:
    return str(board.data.target_label or board.data.target)


def by_horizon(board: StoredBoard) -> str:
    """Return the words to follow "risk", with their space, if it has a horizon."""
    data = board.data
    return f" by {wording.time(data, data.horizons[0])}" if data.horizons else ""


def predicted(board: StoredBoard) -> str:
    """Return what a config with one output predicts, as a phrase."""
    outcome = wording.outcome(board.data)
    return f"the predicted {outcome}" if has(board, "values") else f"the risk of {outcome}"


def writer(board: StoredBoard) -> Callable[[float | None], str]:
    """Return how to write a figure without an interval, which may be in the outcome's unit."""
    return wording.measure if has(board, "values") else wording.number


def estimator(board: StoredBoard) -> str:
    """Return the name of the estimate of risk under censoring."""
    return "Aalen–Johansen" if has_competing_events(board) else "Kaplan–Meier"
