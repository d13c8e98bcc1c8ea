"""`bench explain`: a config's importances, or one patient's explanation, as bars."""

import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from bench.cli import options
from bench.cli.prose import Item, print_items
from bench.errors import BenchError
from bench.report import text, verdict, wording
from bench.report.board import StoredBoard
from bench.report.formats import EXACT_FORMATS, Tabular, display_width, render
from bench.report.picking import pick_config, pick_name
from bench.report.rows import Row, among, fetch, tabular, values
from bench.warehouse.file import read

TOP = 15
METHODS = {
    "shap": "Mean size of the SHAP values, on the scale of the probability",
    "lime": "Mean size of the LIME weights, on the scale of the probability",
    "permutation": "How much worse {metric} gets when a feature is shuffled",
    "ablation": "How much worse {metric} gets when the config is refitted without a feature",
    "model": "Size of the model's own importances or coefficients",
}
BY_ROW = ("shap", "lime")
CLEAR_DIRECTION = 0.3
NARROWEST_BAR, WIDEST_BAR = 6, 30

Shown = tuple[list[Row], list[Item]]  # The exact rows, and what people read.


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "config", nargs="?", metavar="CONFIG", help="default: the best one that was explained"
    )
    parser.add_argument("--row", type=int, metavar="ID", help="explain one patient, by row_id")
    parser.add_argument("--method", choices=list(METHODS), help="default: the first that is stored")
    parser.add_argument(
        "--class", dest="label", metavar="CLASS", help="of three or more, the class to explain"
    )
    parser.add_argument("--repeat", type=int, metavar="N", help="with --row (default: the first)")
    parser.add_argument(
        "--top", type=options.positive, metavar="N", help=f"features to show (default: {TOP})"
    )
    options.add_selection(parser)
    options.add_format(parser)
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    if args.repeat is not None and args.row is None:
        raise BenchError("--repeat goes with --row. Add that, or leave it out.")
    with read(args.warehouse) as connection:
        board = options.one_board(connection, args)
        config = pick_config(board, args.config or next(iter(_explained(board)), None))
        method = _method(board, config, args)
        chosen = f"{among('config', [config])} AND method = '{method}'"
        rows, items = (_overall if args.row is None else _patient)(board, chosen, args)
        title = [f"{config} on {board.name}", verdict.leak_warning(board) if board.leaky else ""]
        failed = board.rows("explanation_failures", "DISTINCT feature, reason", chosen)
    if args.format in EXACT_FORMATS:
        options.print_table(tabular(rows[: args.top]), args.format)
    else:
        print_items([title, *items], args.format)
    for failure in (failure for failure in failed if failure.feature):
        options.note(f"No refit without {failure.feature}: {failure.reason}")
    return 0


def _explained(board: StoredBoard) -> list[str]:
    """Best first."""
    stored = set(values(board.rows("explanations", "config"), "config"))
    return [row.config for row in board.leaderboard if row.config in stored]


def _method(board: StoredBoard, config: str, args: Namespace) -> str:
    of_config = among("config", [config])
    status = {row.method: row.status for row in board.rows("explanations", where=of_config)}
    if board.rows("fold_importances", "1", f"{of_config} AND method = 'model'", "LIMIT 1"):
        status["model"] = "complete"
    usable = BY_ROW if args.row is not None or args.label is not None else tuple(METHODS)
    if args.method and args.method not in usable:
        raise BenchError("--row and --class need --method shap or lime.")
    stored = [method for method in usable if method in status and args.method in (None, method)]
    if stored:
        return min(stored, key=lambda method: status[method] != "complete")
    if args.method == "model":
        raise BenchError(f'"{config}" has no importances or coefficients of its own.')
    explained = _explained(board)
    key = "configs" if explained and config not in explained else "methods"
    raise BenchError(
        f'"{config}" has no {args.method or "SHAP or LIME"} explanation on {board.name}. '
        f"Add it to `{key}` under [explain] in the suite, and run that again."
        + (f" Explained so far: {text.listed(explained)}." if key == "configs" else "")
    )


def _overall(board: StoredBoard, chosen: str, args: Namespace) -> Shown:
    if args.label is None:
        rows = board.rows("importances", where=chosen, then="ORDER BY is_group DESC, rank, feature")
    else:
        where = f"{chosen} AND actual IS NULL AND {among('class', [_label(board, args.label)])}"
        rows = board.rows("class_importances", where=where, then="ORDER BY rank, feature")
    if not rows:
        _refuse_failed(board, chosen)
        raise BenchError(f"{wording.metric_heading(board.metric)} is undefined in every fold.")
    shown, levels = rows[: args.top or TOP], _levels(board)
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
    meaning = METHODS[rows[0].method].format(metric=wording.metric_name(board.metric))
    label = rows[0].__dict__.get("class", board.data.positive)
    for explained in board.rows("explanations", where=chosen):
        meaning += f", over {text.counted(explained.n_rows, 'test prediction')}"
    columns = ["Feature", heading, f"Favours {label}"]
    if not any(cell[2] for cell in cells):
        columns, cells = columns[:2], [cell[:2] for cell in cells]
    table = _with_bars(Tabular(columns, cells), values(shown, "importance"), args.format)
    more = len(rows) - len(shown)
    return rows, [[f"{meaning}."], table, [f"--top shows the other {more:,}." if more else ""]]


def _direction(row: Row, levels: list[str] | None) -> str:
    """Shown only for an importance that stands clear of zero."""
    low = getattr(row, "ci_low", None)
    if row.direction is None or abs(row.direction) < CLEAR_DIRECTION or (low or 0) < 0:
        return ""
    return (levels or ["lower", "higher"])[-1 if row.direction > 0 else 0]


def _patient(board: StoredBoard, chosen: str, args: Namespace) -> Shown:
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
    (given,) = board.rows("class_probabilities", where=f"{this} AND {among('class', [label])}")
    rows = [row for row in rows if row.repeat == first.repeat and vars(row)["class"] == label]

    shown, rest = rows[: args.top or TOP], rows[args.top or TOP :]
    held = _held(board, args.row)
    lines = [(row.condition or held[row.feature], row.value) for row in shown]
    if rest:
        lines.append((text.counted(len(rest), "other feature"), sum(values(rest, "value"))))
    base, total = rows[0].base_value, sum(values(rows, "value"))
    if first.method == "shap":
        columns, source = ["Feature", "SHAP value"], "The mean over training rows is"
        result = f"The values move it to {wording.number(base + total)}."
    else:
        columns, source = ["Condition", "LIME weight"], "The local fit's intercept is"
        result = f"With the weights it gives {wording.number(base + total)}"
        result += f", and its R² is {wording.number(rows[0].r2, 2)}."
    table = Tabular(columns, [[name, wording.signed(value)] for name, value in lines])
    return rows, [
        [
            f"Row {args.row} is {called.actual}, and was called {called.predicted}. "
            f"Its probability of {label} is {wording.number(given.probability)}."
        ],
        _with_bars(table, [value for _, value in lines], args.format),
        [f"{source} {wording.number(base)}. {result}"],
    ]


def _refuse_failed(board: StoredBoard, chosen: str) -> None:
    for failure in board.rows("explanation_failures", where=chosen, then="ORDER BY repeat, fold"):
        subject = f'{failure.method} failed for "{failure.config}" in fold {failure.fold}'
        raise BenchError(f"{subject}: {failure.reason}")


def _label(board: StoredBoard, typed: str) -> str:
    label = pick_name("class", typed, board.data.classes)
    if board.binary and label != board.data.positive:
        raise BenchError(f'Of two classes only "{board.data.positive}" is explained. Drop --class.')
    return label


def _levels(board: StoredBoard) -> dict[str, list[str]]:
    rows = fetch(board.connection, f"FROM features WHERE {board.data_condition}")
    return {row.feature: row.levels for row in rows}


def _held(board: StoredBoard, row_id: int) -> dict[str, str]:
    """Each feature with the row's value of it."""
    query = f"FROM feature_values WHERE {board.data_condition} AND row_id = {row_id}"
    rows = fetch(board.connection, query)
    cells = {row.feature: row.level if row.value is None else f"{row.value:.8g}" for row in rows}
    return {n: f"{n} is missing" if cell is None else f"{n} = {cell}" for n, cell in cells.items()}


def _with_bars(table: Tabular, sizes: Sequence[float], format: str) -> Tabular:
    """In a terminal, each row ends in a bar from a common zero."""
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
