"""Each of several data sets, with its size and its best method."""

from collections.abc import Iterator

from bench.report import ranking, wording
from bench.report.document.blocks import Detail, Listing
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, spelled
from bench.report.naming.models import model_names
from bench.report.rows import Columns, Row, cell, values
from bench.report.study import Study
from bench.results.board import BASELINE, StoredBoard

MAX_STATED = 3  # More results are left to the table.
_OF_THE_WINNER = ("config", "corrected_estimate", "corrected_low", "corrected_high")


def datasets_table(study: Study) -> Listing:
    boards, models = study.boards, model_names(study.boards[0])
    reads_threshold = boards[0].metrics[study.run.metric].reads == "calls"
    rows = [
        Row(
            board=board.name,
            rows=board.data.n_development,
            features=board.data.n_features,
            smallest_class=_smallest_share(board),
            **{name: getattr(board.winner, name, None) for name in _OF_THE_WINNER},
            source=board.data.source,
            sha256=board.data.sha256,
        )
        for board in boards
    ]
    has_classes = any(values(rows, "smallest_class"))
    is_declared = all(board.winner and board.winner.is_primary_model for board in boards)
    columns: Columns = {
        "Data set": cell("board"),
        "Observations": cell("rows", wording.count),
        "Predictors": cell("features", wording.count),
        **({"Smallest class": cell("smallest_class", wording.percent)} if has_classes else {}),
        f"{'Primary' if is_declared else 'Best'} method": lambda row: (
            row.config and models.heading(row.config, threshold=reads_threshold)
        ),
        ranking.estimate_heading(boards[0], study.run.metric): lambda row: wording.estimate(
            row.corrected_estimate, row.corrected_low, row.corrected_high
        ),
    }
    note = "" if is_declared else "Scores are corrected for selecting the best method."
    if not is_declared and any(board.primary for board in boards):
        note += " The primary method is shown instead wherever it has a score."
    return Listing("datasets", "The data sets.", rows, columns, rows, note=note)


def _smallest_share(board: StoredBoard) -> float | None:
    counts = board.data.class_counts
    return min(counts) / sum(counts) if board.data.predicts_classes else None


def each_dataset(study: Study, table: Listing) -> Iterator[str]:
    """State the range of the best scores, or each of them if there are few."""
    models, metric = model_names(study.boards[0]), study.run.metric
    found = [
        (board, winner, winner.corrected_estimate or winner.estimate)
        for board in study.boards
        if (winner := board.winner) and not board.leaky and winner.config != BASELINE
    ]
    if not found:
        yield f"No model could be evaluated ({table.ref})."
        return
    which = "primary" if all(winner.is_primary_model for _, winner, _ in found) else "best"
    (low, _, least), *_, (high, _, most) = sorted([*found, found[0]], key=lambda each: each[2])
    yield (
        f"The {wording.metric_name(metric)} of the {which} method ranged from "
        f"{numbers.number(least)} on the {low.dataset} data to {numbers.number(most)} on the "
        f"{high.dataset} data ({table.ref})."
    )
    if len(found) <= MAX_STATED:
        for board, winner, score in found:
            value = numbers.with_ci(score, winner.corrected_low, winner.corrected_high)
            said = f"{models(winner.config)} had {numbers.a_metric(metric)} of {value}"
            yield Detail(f"On the {board.name} data, {said}.")
    elif which == "best":
        winners = [models(winner.config) for _, winner, _ in found]
        name = max(winners, key=winners.count)
        if (
            winners.count(name) > 1
            and sum(winners.count(w) == winners.count(name) for w in {*winners}) == 1
        ):
            yield Detail(
                opening(f"{name} performed best most often ({spelled(winners.count(name))} times).")
            )
