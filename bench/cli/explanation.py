"""Formats stored explanations for the terminal, as sentences and a table with bars."""

import shutil
from argparse import Namespace
from collections.abc import Sequence

from bench.cli.prose import Item
from bench.errors import BenchError, counted
from bench.report import wording
from bench.report.document import text
from bench.report.document.tables import Tabular, display_width, render
from bench.report.rows import Rows, values
from bench.results.board import StoredBoard
from bench.results.data import read_features, read_row_values
from bench.results.explanations import (
    ClassImportance,
    ExplanationFailure,
    Importance,
    read_attributions,
    read_class_importances,
    read_explained_rows,
    read_explanation_failures,
    read_explanations,
    read_importances,
    read_row_prediction,
    read_row_probabilities,
)
from bench.results.picking import pick_name

TOP = 15
METHODS = {
    "shap": "Mean size of the SHAP values, on the scale of {scale}",
    "lime": "Mean size of the LIME weights, on the scale of {scale}",
    "permutation": "How much worse {metric} gets when a feature is shuffled",
    "ablation": "How much worse {metric} gets when the config is refitted without a feature",
    "model": "Size of the model's own importances or coefficients",
}
CLEAR_DIRECTION = 0.3
MIN_BAR_WIDTH, MAX_BAR_WIDTH = 6, 30

Shown = tuple[Rows, list[Item]]  # The unrounded rows for CSV and JSON, and what people read.


def overall(board: StoredBoard, config: str, method: str, args: Namespace) -> Shown:
    """Show a config's importances, over all classes or for the one that `--class` names."""
    rows: Sequence[Importance | ClassImportance]
    if args.label is None:
        label, rows = board.data.positive, read_importances(board, [config], method)
    else:
        label = _label(board, args.label)
        rows = read_class_importances(board, config, method, label)
    if not rows:
        _refuse_failed(board, config, method)
        raise BenchError(
            f"{wording.metric_heading(board.metric)} is undefined in every fold. Importances "
            "that are changes in that metric cannot be computed. Run the suite with larger test "
            "folds or another metric, or explain by SHAP or LIME."
        )
    shown = rows[: args.top or TOP]
    levels = {each.feature: each.levels for each in read_features(board)}
    cells = [_importance_cells(row, levels.get(row.feature)) for row in shown]
    heading = "Importance" if args.label else "Importance (95% CI)"
    has_classes = board.data.predicts_classes
    scale = "the probability" if has_classes else wording.predicted(board.data)
    meaning = METHODS[method].format(metric=wording.fold_metric_name(board.metric), scale=scale)
    for explained in read_explanations(board):
        if (explained.config, explained.method) == (config, method):
            meaning += f", over {counted(explained.n_rows, 'test prediction')}"
    columns = ["Feature", heading, f"Favours {label}" if has_classes else "Raises it"]
    if not any(cell[2] for cell in cells):
        columns, cells = columns[:2], [cell[:2] for cell in cells]
    table = _with_bars(Tabular(columns, cells), values(shown, "importance"), args.format)
    more = len(rows) - len(shown)
    return rows, [[f"{meaning}."], table, [f"--top shows the other {more:,}." if more else ""]]


def _importance_cells(row: Importance | ClassImportance, levels: list[str] | None) -> list[str]:
    """Return a feature's name, its importance, and which of its values raise the prediction."""
    name, low, high = row.feature, None, None
    if isinstance(row, Importance):
        name, low, high = f"{name} (group)" if row.is_group else name, row.ci_low, row.ci_high
    raising = ""
    if row.direction is not None and abs(row.direction) >= CLEAR_DIRECTION and (low or 0) >= 0:
        raising = (levels or ["lower", "higher"])[-1 if row.direction > 0 else 0]
    return [name, wording.estimate(row.importance, low, high), raising]


def patient(board: StoredBoard, config: str, method: str, args: Namespace) -> Shown:
    """Show each feature's part in the prediction for the row that `--row` names."""
    rows = read_attributions(board, config, method, args.row, args.repeat)
    if not rows:
        _refuse_failed(board, config, method)
        explained = [str(row_id) for row_id in read_explained_rows(board, config, method)]
        raise BenchError(
            f"Row {args.row} was not explained{'' if args.repeat is None else ' in that repeat'}. "
            f"Those that were: {text.listed(explained, 8)}. "
            "To add a test row, list it in `rows` under [explain]."
        )
    prediction = read_row_prediction(board, rows[0])
    label = _label(board, args.label) if args.label else board.data.positive or prediction.predicted
    largest = max(abs(row.value) for row in rows)
    digits = wording.decimals(largest / 10 if board.data.predicts_values else largest)
    if label is None:
        opening = f"For row {args.row}, {wording.predicted(board.data)} is "
        opening += f"{wording.number(prediction.value, digits)}."
    else:
        probability = read_row_probabilities(board, rows[0])[label]
        rows = [row for row in rows if row.class_ == label]
        opening = (
            f"Row {args.row} is {prediction.actual}, and its predicted class is "
            f"{prediction.predicted}. "
        )
        opening += f"Its probability of {label} is {wording.number(probability)}."

    shown, rest = rows[: args.top or TOP], rows[args.top or TOP :]
    held = _row_values(board, args.row)
    lines = [
        (row.condition or held.get(row.feature, f"{row.feature} (group)"), row.value)
        for row in shown
    ]
    if rest:
        lines.append((counted(len(rest), "other feature"), sum(values(rest, "value"))))
    base, total = rows[0].base_value, sum(values(rows, "value"))
    if method == "shap":
        columns, source = ["Feature", "SHAP value"], "The mean over training rows is"
        result = f"The values move it to {wording.number(base + total, digits)}."
    else:
        columns, source = ["Condition", "LIME weight"], "The local fit's intercept is"
        result = f"With the weights it gives {wording.number(base + total, digits)}"
        result += f", and its R² is {wording.number(rows[0].r2, 2)}."
    table = Tabular(columns, [[name, wording.signed(value, digits)] for name, value in lines])
    return rows, [
        [opening],
        _with_bars(table, [value for _, value in lines], args.format),
        [f"{source} {wording.number(base, digits)}. {result}"],
    ]


def _refuse_failed(board: StoredBoard, config: str, method: str) -> None:
    for failure in failures(board, config, method):
        raise BenchError(f'{method} failed for "{config}" in fold {failure.fold}: {failure.reason}')


def failures(board: StoredBoard, config: str, method: str) -> list[ExplanationFailure]:
    failed = read_explanation_failures(board)
    return [each for each in failed if (each.config, each.method) == (config, method)]


def _label(board: StoredBoard, typed: str) -> str:
    if not board.data.predicts_classes:
        raise BenchError(f"Only {wording.predicted(board.data)} is explained. Drop --class.")
    label = pick_name("class", typed, board.data.classes)
    if board.data.positive not in (None, label):
        raise BenchError(f'Of two classes only "{board.data.positive}" is explained. Drop --class.')
    return label


def _row_values(board: StoredBoard, row_id: int) -> dict[str, str]:
    """Describe each feature's value in one row, as in "age = 61"."""
    texts = {}
    for name, value in read_row_values(board, row_id).items():
        shown = f"{value:.8g}" if isinstance(value, float) else value
        texts[name] = f"{name} is missing" if value is None else f"{name} = {shown}"
    return texts


def _with_bars(table: Tabular, sizes: Sequence[float], format: str) -> Tabular:
    """Add a bar to each row, to the left or right of zero, if the table is for a terminal."""
    if format != "table":
        return table
    used = max(map(display_width, render(table, format).splitlines()))
    width = min(max(shutil.get_terminal_size().columns - used - 4, MIN_BAR_WIDTH), MAX_BAR_WIDTH)
    low, high = min(0, *sizes), max(0, *sizes)
    scale = width / ((high - low) or 1)
    zero = round(-low * scale)

    def bar(size: float) -> str:
        blocks = "█" * round(abs(size) * scale)
        return f"{blocks:>{zero}}│" if size < 0 else f"{'':{zero}}│{blocks}"

    rows = [[*row, bar(size)] for row, size in zip(table.rows, sizes, strict=True)]
    return Tabular([*table.columns, ""], rows)
