"""Stored explanations as people read them in a terminal: sentences, and a table with bars."""

import shutil
from argparse import Namespace
from collections.abc import Sequence

from bench.cli.prose import Item
from bench.errors import BenchError, counted
from bench.report import target, wording
from bench.report.board import StoredBoard
from bench.report.document import text
from bench.report.document.tables import Tabular, display_width, render
from bench.report.picking import pick_name
from bench.report.rows import Row, among, fetch, values

TOP = 15
METHODS = {
    "shap": "Mean size of the SHAP values, on the scale of {scale}",
    "lime": "Mean size of the LIME weights, on the scale of {scale}",
    "permutation": "How much worse {metric} gets when a feature is shuffled",
    "ablation": "How much worse {metric} gets when the config is refitted without a feature",
    "model": "Size of the model's own importances or coefficients",
}
CLEAR_DIRECTION = 0.3
NARROWEST_BAR, WIDEST_BAR = 6, 30

Shown = tuple[list[Row], list[Item]]  # The exact rows, and what people read.


def overall(board: StoredBoard, chosen: str, args: Namespace) -> Shown:
    if args.label is None:
        order = "ORDER BY is_group AND metric IS NOT NULL DESC, rank, feature"
        rows = board.rows("importances", where=chosen, then=order)
    else:
        where = f"{chosen} AND actual IS NULL AND {among('class', [_label(board, args.label)])}"
        rows = board.rows("class_importances", where=where, then="ORDER BY rank, feature")
    if not rows:
        _refuse_failed(board, chosen)
        raise BenchError(f"{wording.metric_heading(board.metric)} is undefined in every fold.")
    features = fetch(board.connection, f"FROM features WHERE {board.data_condition}")
    shown, levels = rows[: args.top or TOP], {row.feature: row.levels for row in features}
    cells = [
        [
            row.feature + " (group)" * getattr(row, "is_group", False),
            wording.estimate(
                row.importance, *(getattr(row, n, None) for n in ("ci_low", "ci_high"))
            ),
            _direction(row, levels.get(row.feature)),
        ]
        for row in shown
    ]
    heading = "Importance" if args.label else "Importance (95% CI)"
    has_calls = target.has(board, "calls")
    scale = "the probability" if has_calls else target.predicted(board)
    meaning = METHODS[rows[0].method].format(metric=wording.metric_name(board.metric), scale=scale)
    label = rows[0].__dict__.get("class", board.data.positive)
    for explained in board.rows("explanations", where=chosen):
        meaning += f", over {counted(explained.n_rows, 'test prediction')}"
    columns = ["Feature", heading, f"Favours {label}" if has_calls else "Raises it"]
    if not any(cell[2] for cell in cells):
        columns, cells = columns[:2], [cell[:2] for cell in cells]
    table = _with_bars(Tabular(columns, cells), values(shown, "importance"), args.format)
    more = len(rows) - len(shown)
    return rows, [[f"{meaning}."], table, [f"--top shows the other {more:,}." if more else ""]]


def _direction(row: Row, levels: list[str] | None) -> str:
    """Return the values that raise the risk, if the importance stands clear of zero."""
    low = getattr(row, "ci_low", None)
    if row.direction is None or abs(row.direction) < CLEAR_DIRECTION or (low or 0) < 0:
        return ""
    return (levels or ["lower", "higher"])[-1 if row.direction > 0 else 0]


def patient(board: StoredBoard, chosen: str, args: Namespace) -> Shown:
    of_row = f"row_id = {args.row}" + (f" AND repeat = {args.repeat}" * (args.repeat is not None))
    order = "ORDER BY repeat, abs(value) DESC, feature"
    rows = board.rows("attributions", where=f"{chosen} AND {of_row}", then=order)
    if not rows:
        _refuse_failed(board, chosen)
        some = board.rows("attributions", "DISTINCT row_id", chosen, "ORDER BY row_id")
        raise BenchError(
            f"Row {args.row} was not explained{' in that repeat' * (args.repeat is not None)}. "
            f"Those that were: {text.listed([str(row.row_id) for row in some], 8)}. "
            "To add a test row, list it in `rows` under [explain]."
        )
    first = rows[0]
    this = f"{among('config', [first.config])} AND row_id = {args.row} AND repeat = {first.repeat}"
    (called,) = board.rows("predictions", where=this)
    label = _label(board, args.label) if args.label else board.data.positive or called.predicted
    rows = [row for row in rows if row.repeat == first.repeat]
    largest = max(abs(row.value) for row in rows)
    digits = wording.decimals(largest / 10 if target.has(board, "values") else largest)
    if label is None:
        value = called.predicted_value if called.probability is None else called.probability
        opening = f"For row {args.row}, {target.predicted(board)} is "
        opening += f"{wording.number(value, digits)}."
    else:
        (given,) = board.rows("class_probabilities", where=f"{this} AND {among('class', [label])}")
        rows = [row for row in rows if vars(row)["class"] == label]
        opening = f"Row {args.row} is {called.actual}, and was called {called.predicted}. "
        opening += f"Its probability of {label} is {wording.number(given.probability)}."

    shown, rest = rows[: args.top or TOP], rows[args.top or TOP :]
    held = _row_values(board, args.row)
    lines = [
        (row.condition or held.get(row.feature, f"{row.feature} (group)"), row.value)
        for row in shown
    ]
    if rest:
        lines.append((counted(len(rest), "other feature"), sum(values(rest, "value"))))
    base, total = rows[0].base_value, sum(values(rows, "value"))
    if first.method == "shap":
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


def _refuse_failed(board: StoredBoard, chosen: str) -> None:
    for failure in board.rows("explanation_failures", where=chosen, then="ORDER BY repeat, fold"):
        subject = f'{failure.method} failed for "{failure.config}" in fold {failure.fold}'
        raise BenchError(f"{subject}: {failure.reason}")


def _label(board: StoredBoard, typed: str) -> str:
    if not target.has(board, "calls"):
        raise BenchError(f"Only {target.predicted(board)} is explained. Drop --class.")
    label = pick_name("class", typed, board.data.classes)
    if board.data.positive not in (None, label):
        raise BenchError(f'Of two classes only "{board.data.positive}" is explained. Drop --class.')
    return label


def _row_values(board: StoredBoard, row_id: int) -> dict[str, str]:
    """Return each feature with the row's value of it."""
    query = f"FROM feature_values WHERE {board.data_condition} AND row_id = {row_id}"
    rows = fetch(board.connection, query)
    cells = {row.feature: row.level if row.value is None else f"{row.value:.8g}" for row in rows}
    return {n: f"{n} is missing" if cell is None else f"{n} = {cell}" for n, cell in cells.items()}


def _with_bars(table: Tabular, sizes: Sequence[float], format: str) -> Tabular:
    """End each row in a bar from a common zero, in a terminal."""
    if format != "table":
        return table
    used = max(map(display_width, render(table, format).splitlines()))
    width = min(max(shutil.get_terminal_size().columns - used - 4, NARROWEST_BAR), WIDEST_BAR)
    low, high = min(0, *sizes), max(0, *sizes)
    scale = width / ((high - low) or 1)
    zero = round(-low * scale)

    def bar(size: float) -> str:
        blocks = "█" * round(abs(size) * scale)
        return f"{blocks:>{zero}}│" if size < 0 else f"{'':{zero}}│{blocks}"

    rows = [[*row, bar(size)] for row, size in zip(table.rows, sizes, strict=True)]
    return Tabular([*table.columns, ""], rows)
