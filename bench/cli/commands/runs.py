"""`bench runs`: list past runs, or delete one."""

from argparse import ArgumentParser, Namespace
from datetime import UTC

from bench.cli import options
from bench.report.document.tables import EXACT_FORMATS, Numeral, Tabular
from bench.report.rows import tabular
from bench.results.runs import RunSummary, read_run_summaries
from bench.warehouse.file import delete_run, read

HEADINGS = ["Run", "Suite", "Status", "Started", "Took", "Configs", "Fits", "Reused"]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--delete", type=int, metavar="ID", help="wipe this run's results, and empty the fit store"
    )
    options.add_format(parser)
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    if args.delete is not None:
        delete_run(args.warehouse, args.delete)
        print(f"Deleted run {args.delete}.")
        return 0
    with read(args.warehouse) as connection:
        runs = read_run_summaries(connection)
    exact = args.format in EXACT_FORMATS
    options.print_table(tabular(runs) if exact else Tabular(HEADINGS, map(_row, runs)), args.format)
    return 0


def _row(run: RunSummary) -> list[object]:
    started = f"{run.started_at.replace(tzinfo=UTC).astimezone():%Y-%m-%d %H:%M}"
    took = (
        None if run.seconds is None else Numeral("{}:{:02}".format(*divmod(round(run.seconds), 60)))
    )
    counts = [run.configs or None, run.fits_computed, run.fits_reused]
    return [run.run_id, run.suite, run.status, started, took, *counts]
