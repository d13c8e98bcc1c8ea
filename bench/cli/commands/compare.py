"""`bench compare`: is one config really better than another?"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import duckdb

from bench.cli import options
from bench.cli.prose import Item, print_items
from bench.errors import BenchError
from bench.report import standings, verdict, wording
from bench.report.board import BASELINE, StoredBoard
from bench.report.document.tables import EXACT_FORMATS
from bench.report.picking import pick_boards, pick_config, pick_name, pick_run
from bench.report.rows import Columns, Row, displayed, fetch, grouped, tabular, values
from bench.warehouse.file import read
from bench.warehouse.schema import literal

LEVEL = 0.05
CAVEAT = (
    "These p-values do not allow for picking the pair after seeing the scores; "
    "the leaderboard's marks do."
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "a", nargs="?", metavar="A", help="a config (default: show the suite's stated comparisons)"
    )
    parser.add_argument(
        "b", nargs="?", metavar="B", help="another (default: the baseline, or A in the other run)"
    )
    parser.add_argument("--metric", help="default: the suite's")
    options.add_selection(parser)
    parser.add_argument("--against-run", type=int, metavar="ID", help="take B from this run")
    parser.add_argument("--against-dataset", metavar="NAME", help="take B from this data set")
    options.add_format(parser)
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    if args.a is None and (args.metric or _looks_elsewhere(args)):
        raise BenchError("Name the configs to compare, as in: bench compare smote+svm svm")
    with read(args.warehouse) as connection:
        boards = options.boards(connection, args)
        results = _pairs(boards, args) if args.a else [(each, _stated(each)) for each in boards]
        if args.format in EXACT_FORMATS:
            options.print_table(tabular([row for _, rows in results for row in rows]), args.format)
            return 0
        describe = _pair_items if args.a else _stated_items
        items = [item for b, rows in results for item in [_title(b), *describe(b, rows)]]
    print_items([*items, [CAVEAT] if args.a else []], args.format)
    return 0


def _looks_elsewhere(args: Namespace) -> bool:
    return args.against_run is not None or args.against_dataset is not None


def _stated(board: StoredBoard) -> list[Row]:
    order = "ORDER BY family DESC, abs(difference) DESC, config_a, config_b, metric"
    return board.rows("comparisons", where="is_default", then=order)


def _pairs(boards: list[StoredBoard], args: Namespace) -> list[tuple[StoredBoard, list[Row]]]:
    """Compare the pair on each board that allows it. Refuse when none does."""
    results, refusals = [], []
    for board in boards:
        try:
            results.append((board, _pair(board, args)))
        except BenchError as error:
            refusals.append((board, error))
    if refusals and not results:
        raise refusals[0][1]
    for board, refusal in refusals:
        options.note(f"Not on {board.name}: {refusal}")
    return results


def _pair(board: StoredBoard, args: Namespace) -> list[Row]:
    other = board
    if _looks_elsewhere(args):
        run_id = board.run_id if args.against_run is None else args.against_run
        run = pick_run(board.connection, run_id=run_id)
        dataset = args.against_dataset or board.dataset
        (other,) = pick_boards(board.connection, run.run_id, dataset, board.validation)
    if other.leaky != board.leaky:
        raise BenchError("Leaky and honest results are never tested against each other.")
    a = pick_config(board, args.a)
    b = pick_config(other, args.b or (BASELINE if other is board else a))
    metric = args.metric or board.metric
    known = values(board.rows("scores", "DISTINCT metric", then="ORDER BY metric"), "metric")
    metric = pick_name("metric", "sensitivity" if metric == "recall" else metric, known)
    call = f"""compare(
        {board.run_id}, {literal(a)}, {other.run_id}, {literal(b)}, on_metric := {literal(metric)},
        on_dataset := {literal(board.dataset)}, on_validation := {literal(board.validation)},
        against_dataset := {literal(other.dataset)}
    )"""
    try:
        return fetch(board.connection, f"FROM {call}")
    except duckdb.InvalidInputException as error:
        raise BenchError(str(error).removeprefix("Invalid Input Error: ")) from error


def _title(board: StoredBoard) -> list[str]:
    return [board.title, verdict.leak_warning(board) if board.leaky else ""]


def _pair_items(board: StoredBoard, rows: list[Row]) -> Iterator[Item]:
    if not rows:
        yield ["The metric is undefined for these configs."]
        return
    main = rows[0]
    a, b = main.config_a, main.config_b
    if main.run_a != main.run_b:
        a, b = f"{a} in run {main.run_a}", f"{b} in run {main.run_b}"
    digits = wording.decimals(main.ci_low, main.ci_high)
    first, second = (wording.number(each, digits) for each in (main.estimate_a, main.estimate_b))
    yield [
        f"{wording.metric_heading(main.metric)} is {first} for {a} and {second} for {b}.",
        _conclusion(main, a, b),
    ]
    columns: Columns = {
        "Test": lambda row: wording.name_of_test(row.test) + " (default)" * row.is_default,
        "Metric": lambda row: wording.metric_name(row.metric),
        **standings.comparison_columns(adjusted=False),
    }
    yield displayed(rows, columns)


def _conclusion(row: Row, a: str, b: str) -> str:
    if row.p_value is None:
        return "The default test is undefined: the difference has no value, or does not vary."
    if row.p_value >= LEVEL:
        return "The default test cannot tell them apart."
    return f"By the default test, {a if row.difference > 0 else b} has the higher value."


def _stated_items(board: StoredBoard, rows: list[Row]) -> Iterator[Item]:
    if not rows:
        yield ["No two configs have results."]
    for family, part in grouped(rows, "family").items():
        yield [verdict.family(family, part)]
        yield displayed(part, standings.family_columns(family, part))
    yield verdict.missing_contrasts(board)
