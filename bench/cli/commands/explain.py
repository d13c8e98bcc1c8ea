"""`bench explain`: a config's importances, or one patient's explanation, as bars."""

from argparse import ArgumentParser, Namespace

from bench.cli import options
from bench.cli.explanation import METHODS, TOP, failures, overall, patient
from bench.cli.prose import print_items
from bench.errors import BenchError
from bench.report import verdict
from bench.report.document import text
from bench.report.document.tables import EXACT_FORMATS
from bench.report.rows import tabular
from bench.results.board import StoredBoard
from bench.results.explanations import has_ranked_model_importances, read_explanations
from bench.results.picking import pick_config
from bench.warehouse.file import read

BY_ROW = ("shap", "lime")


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
        default = None if board.primary else next(iter(_explained(board)), None)
        config = pick_config(board, args.config or default)
        method = _method(board, config, args)
        rows, items = (overall if args.row is None else patient)(board, config, method, args)
        title = [f"{config} on {board.name}", verdict.leak_warning(board)]
        failed = dict.fromkeys((f.feature, f.reason) for f in failures(board, config, method))
    if args.format in EXACT_FORMATS:
        options.print_table(tabular(rows[: args.top]), args.format)
    else:
        print_items([title, *items], args.format)
    for feature, reason in failed:
        if feature:
            options.note(f"No refit without {feature}: {reason}")
    return 0


def _explained(board: StoredBoard) -> list[str]:
    """Return the explained configs, from the winner down."""
    stored = {each.config for each in read_explanations(board)}
    names = dict.fromkeys(row.config for row in [*board.ranked, *board.leaderboard])
    return [name for name in names if name in stored]


def _method(board: StoredBoard, config: str, args: Namespace) -> str:
    """Choose the explanation method: that of --method, or else the first with complete results."""
    status = {row.method: row.status for row in read_explanations(board) if row.config == config}
    if has_ranked_model_importances(board, config):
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
