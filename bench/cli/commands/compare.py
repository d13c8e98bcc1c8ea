"""`bench compare`: is one config really better than another?"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator

from bench.cli import options
from bench.cli.prose import Item, print_items
from bench.errors import BenchError
from bench.report import ranking, verdict, wording
from bench.report.across import pair
from bench.report.document.tables import EXACT_FORMATS
from bench.report.rows import Columns, displayed, grouped, tabular
from bench.results.across import CONFIG
from bench.results.board import BASELINE, StoredBoard
from bench.results.comparisons import Comparison, PairTest, compare, read_default_comparisons
from bench.results.picking import pick_boards, pick_config, pick_metric, pick_run
from bench.results.query import R
from bench.warehouse.file import read
from bench.warehouse.tags import id_or_tag

LEVEL = 0.05
CAVEAT = (
    "These p-values do not allow for picking the pair after seeing the scores; "
    "the leaderboard's marks do."
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "a",
        nargs="?",
        metavar="A",
        help="a config (default: show the suite's declared comparisons)",
    )
    parser.add_argument(
        "b", nargs="?", metavar="B", help="another (default: the baseline, or A in the other run)"
    )
    parser.add_argument("--metric", help="default: the suite's")
    options.add_selection(parser)
    parser.add_argument("--against-run", type=id_or_tag, metavar="RUN", help="take B from this run")
    parser.add_argument("--against-dataset", metavar="NAME", help="take B from this data set")
    parser.add_argument("--across", action="store_true", help="one verdict over all data sets")
    parser.add_argument(
        "--by", metavar="AXIS", help="with --across: A and B are levels of this axis"
    )
    options.add_format(parser)
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    if args.a is None and (args.metric or args.across or _has_other_board(args)):
        raise BenchError("Name the configs to compare, as in: bench compare smote+svm svm")
    if args.by and not args.across:
        raise BenchError("--by is for a comparison across data sets, so add --across.")
    if args.across and args.against_dataset:
        raise BenchError(
            "--across pairs each data set with itself, so leave out --against-dataset."
        )
    with read(args.warehouse) as connection:
        boards = options.boards(connection, args)
        if args.across:
            _print_across(boards, args)
        elif args.a:
            _print(_pairs(boards, args), _pair_items, [CAVEAT], args.format)
        else:
            results = [(board, read_default_comparisons(board)) for board in boards]
            _print(results, _declared_items, [], args.format)
    return 0


def _print_across(boards: list[StoredBoard], args: Namespace) -> None:
    wanted = pair.Pair(args.a, args.b, args.metric, args.by or CONFIG, args.against_run)
    tests = pair.compare(boards, wanted)
    if args.format in EXACT_FORMATS:
        options.print_table(tabular(tests), args.format)
    else:
        print_items(pair.items(boards, tests), args.format)


def _print(
    results: list[tuple[StoredBoard, list[R]]],
    describe: Callable[[StoredBoard, list[R]], Iterator[Item]],
    closing: list[str],
    format: str,
) -> None:
    if format in EXACT_FORMATS:
        options.print_table(tabular([row for _, rows in results for row in rows]), format)
        return
    items: list[Item] = []
    for board, rows in results:
        items += [[board.title, verdict.leak_warning(board)], *describe(board, rows)]
    print_items([*items, closing], format)


def _has_other_board(args: Namespace) -> bool:
    return args.against_run is not None or args.against_dataset is not None


def _pairs(boards: list[StoredBoard], args: Namespace) -> list[tuple[StoredBoard, list[PairTest]]]:
    """Test the two configs on each data set and design that has both, or raise if none has."""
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


def _pair(board: StoredBoard, args: Namespace) -> list[PairTest]:
    other = board
    if _has_other_board(args):
        named = board.run_id if args.against_run is None else args.against_run
        run = pick_run(board.reader.connection, run=named)
        dataset = args.against_dataset or board.dataset
        (other,) = pick_boards(board.reader.connection, run.run_id, dataset, board.validation)
    if other.leaky != board.leaky:
        raise BenchError(
            "Leaky and honest results are never tested against each other: resampling before the "
            "split changes the test rows, so the scores are not paired. The report's leak audit "
            "shows them side by side."
        )
    a = pick_config(board, args.a)
    b = pick_config(other, args.b or (BASELINE if other is board else a))
    return compare(board, a, other, b, pick_metric([board], args.metric))


def _pair_items(board: StoredBoard, rows: list[PairTest]) -> Iterator[Item]:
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
        "Test": lambda row: wording.name_of_test(board, row.test, row.is_default),
        "Metric": lambda row: wording.metric_name(row.metric),
        **ranking.comparison_columns(adjusted=False),
    }
    yield displayed(rows, columns)


def _conclusion(row: PairTest, a: str, b: str) -> str:
    if row.p_value is None or row.difference is None:
        return "The default test is undefined: the difference has no value, or does not vary."
    if row.p_value >= LEVEL:
        return "By the default test, they do not differ significantly."
    return f"By the default test, {a if row.difference > 0 else b} has the higher value."


def _declared_items(board: StoredBoard, rows: list[Comparison]) -> Iterator[Item]:
    if not rows:
        yield ["No two configs have results."]
    for family, part in grouped(rows, "family").items():
        yield [verdict.family(board, family, part)]
        yield displayed(part, ranking.family_columns(family, part))
    yield verdict.missing_contrasts(board)
