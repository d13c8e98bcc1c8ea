"""`bench runs`: list past runs, or delete one."""

from argparse import ArgumentParser, Namespace
from datetime import UTC

from bench.cli import options
from bench.report.document.tables import EXACT_FORMATS, Numeral, Tabular
from bench.report.rows import tabular
from bench.results.picking import pick_run_to_delete
from bench.results.runs import RunSummary, read_run_summaries
from bench.warehouse.file import delete_run, read
from bench.warehouse.tags import id_or_tag

HEADINGS = ["Run", "Suite", "Status", "Started", "Took", "Configs", "Fits", "Reused"]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--delete",
        type=id_or_tag,
        metavar="RUN",
        help="wipe this run's results, and empty the fit store",
    )
    options.add_format(parser)
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    if args.delete is not None:
        with read(args.warehouse) as connection:
            run_id = pick_run_to_delete(connection, args.delete)
        delete_run(args.warehouse, run_id)
        print(f"Deleted run {run_id}.")
        return 0
    with read(args.warehouse) as connection:
        runs = read_run_summaries(connection)
    options.print_table(
        tabular(runs) if args.format in EXACT_FORMATS else _table(runs), args.format
    )
    return 0


def _table(runs: list[RunSummary]) -> Tabular:
    if any(run.tag for run in runs):
        return Tabular([*HEADINGS, "Tag"], [[*_row(run), run.tag] for run in runs])
    return Tabular(HEADINGS, map(_row, runs))


def _row(run: RunSummary) -> list[object]:
    started = f"{run.started_at.replace(tzinfo=UTC).astimezone():%Y-%m-%d %H:%M}"
    took = (
        None if run.seconds is None else Numeral("{}:{:02}".format(*divmod(round(run.seconds), 60)))
    )
    counts = [run.configs or None, run.fits_computed, run.fits_reused]
    return [run.run_id, run.suite, run.status, started, took, *counts]
