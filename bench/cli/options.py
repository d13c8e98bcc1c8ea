"""Options and output helpers that the commands which read the warehouse share."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.report.document.tables import FORMATS, Tabular
from bench.report.document.text import printable
from bench.results.board import StoredBoard
from bench.results.picking import only_board, pick_boards, pick_run
from bench.warehouse.file import DEFAULT_WAREHOUSE
from bench.warehouse.tags import id_or_tag


def add_warehouse(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--warehouse",
        type=lambda text: Path(text).expanduser(),
        default=DEFAULT_WAREHOUSE,
        metavar="FILE",
        help="the DuckDB file of results (default: %(default)s)",
    )


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=list(FORMATS), default="table", help="default: %(default)s"
    )


def add_selection(
    parser: ArgumentParser, suite_as: str = "--suite", several_runs: bool = False
) -> None:
    """Add the options that select a suite, a run, a data set and a validation design.

    With `suite_as="suite"`, the suite is a positional argument instead of --suite.
    """
    parser.add_argument(
        suite_as,
        nargs=None if suite_as.startswith("-") else "?",
        metavar="SUITE",
        help="a suite's name or file (default: the suite that ran last)",
    )
    add_run(parser, several_runs)
    parser.add_argument("--dataset", metavar="NAME", help="one data set of the run")
    parser.add_argument("--validation", metavar="NAME", help="one validation design of the run")


def add_run(parser: ArgumentParser, several: bool = False) -> None:
    """Add --run. With `several` it may be repeated, and gives a list."""
    text = "a run's id or tag (default: the latest)"
    if several:
        text += "; repeat it to rank several runs together"
        parser.add_argument("--run", type=id_or_tag, metavar="RUN", action="append", help=text)
    else:
        parser.add_argument("--run", type=id_or_tag, metavar="RUN", help=text)


def positive(text: str) -> int:
    """Parse an option's value as a whole number from 1 up."""
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f'needs a whole number from 1 up, not "{text}"')
    return int(text)


def boards(connection: DuckDBPyConnection, args: Namespace) -> list[StoredBoard]:
    """Return the stored results of each data set and design that the command's options select."""
    run = pick_run(connection, args.suite, args.run)
    return pick_boards(connection, run.run_id, args.dataset, args.validation)


def one_board(connection: DuckDBPyConnection, args: Namespace) -> StoredBoard:
    """Return the stored results of the one data set and design that the options select.

    A data set that was resampled before the split is used only if --dataset names it.
    """
    found = boards(connection, args)
    honest = [board for board in found if not board.leaky]
    if found and not honest and args.dataset is None:
        names = dict.fromkeys(board.dataset for board in found)
        raise BenchError(
            "Every data set here was resampled before the split, so none is used by default. "
            f"Choose with --dataset: {', '.join(names)}."
        )
    return only_board(honest or found)


def print_table(table: Tabular, format: str) -> None:
    sys.stdout.writelines(f"{line}\n" for line in FORMATS[format](table))


def note(message: str) -> None:
    """Print a remark to standard error, so that it stays out of the result."""
    print(printable(message), file=sys.stderr)
