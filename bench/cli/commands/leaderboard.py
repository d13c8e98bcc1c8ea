"""`bench leaderboard`: the ranking of a past run, or of several together."""

import shutil
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import AbstractContextManager

from duckdb import DuckDBPyConnection

from bench.cli import options
from bench.cli.prose import Item, print_items
from bench.errors import BenchError
from bench.report import verdict
from bench.report.across.ranking import SPREADS, Question, answer
from bench.report.across.table import exact_rows, paper_tables
from bench.report.document.tables import EXACT_FORMATS, Tabular, parts
from bench.report.leaderboards import DEFAULT_TOP, leaderboards
from bench.report.rows import Rows, tabular
from bench.report.wording import capital
from bench.results.across import CONFIG
from bench.results.combined import RunOrRuns, as_one_run
from bench.results.picking import pick_boards, pick_run
from bench.warehouse.file import read


def configure(parser: ArgumentParser) -> None:
    options.add_selection(parser, suite_as="suite", several_runs=True)
    how_many = parser.add_mutually_exclusive_group()
    how_many.add_argument(
        "--top",
        type=options.positive,
        metavar="N",
        help=f"the best N configs, and the baseline (default: {DEFAULT_TOP} as a table, else all)",
    )
    how_many.add_argument("--all", action="store_true", help="every config")
    across = parser.add_argument_group("across data sets")
    across.add_argument(
        "--across", action="store_true", help="one table of all data sets, with ranks and tests"
    )
    across.add_argument("--metric", help="default: the suite's")
    across.add_argument(
        "--by", metavar="AXIS", help="rank the levels of an axis, such as resampler"
    )
    across.add_argument(
        "--where",
        action="append",
        type=_condition,
        metavar="AXIS=VALUE",
        help="only the configs with this level; repeat it for more levels or axes",
    )
    across.add_argument(
        "--against", metavar="NAME", help="count wins and losses against this (default: the best)"
    )
    across.add_argument(
        "--spread", choices=SPREADS, help="show each score's 95%% CI, its SD over folds, or neither"
    )
    options.add_format(parser)
    options.add_warehouse(parser)


def _condition(text: str) -> tuple[str, str]:
    axis, _, level = text.partition("=")
    if not (axis and level):
        raise ArgumentTypeError(f'needs an axis and a level, as in model=knn, not "{text}"')
    return axis, level


def _question(args: Namespace) -> Question:
    given = [name for name in ("metric", "by", "where", "against", "spread") if getattr(args, name)]
    if given and not args.across:
        raise BenchError(f"--{given[0]} is for the table across data sets, so add --across.")
    where: dict[str, list[str]] = {}
    for axis, level in args.where or ():
        where.setdefault(axis, []).append(level)
    return Question(args.metric, args.by or CONFIG, where, args.against, args.spread)


def execute(args: Namespace) -> int:
    question = _question(args)
    top = args.top or (DEFAULT_TOP if args.format == "table" and not args.all else None)
    with read(args.warehouse) as stored, _selected(stored, args) as run:
        connection = run.connection
        boards = pick_boards(connection, run.run_id, args.dataset, args.validation)
        skipped = [] if args.dataset else verdict.skipped_datasets(connection, run.run_id)
        if args.format in EXACT_FORMATS:
            rows: Rows
            if args.across:
                rows = exact_rows(answer(boards, question), top)
            else:
                rows = [run.as_stored(row) for board in boards for row in board.top(top)]
            options.print_table(tabular(rows), args.format)
            for remark in skipped:
                options.note(remark)
        else:
            if args.across:
                items = paper_tables(answer(boards, question), top)
            else:
                items = leaderboards(boards, top, intervals=args.format != "table")
            if args.across and args.format == "table":
                items = [part for item in items for part in _within_the_terminal(item)]
            options.note(capital(run.title))
            print_items([*items, skipped], args.format)
    return 0


def _selected(connection: DuckDBPyConnection, args: Namespace) -> AbstractContextManager[RunOrRuns]:
    runs = [pick_run(connection, args.suite, name) for name in args.run or [None]]
    return as_one_run(connection, runs, args.dataset, args.validation)


def _within_the_terminal(item: Item) -> list[Item]:
    width = shutil.get_terminal_size().columns
    return [*parts(item, width, printed=False)] if isinstance(item, Tabular) else [item]
