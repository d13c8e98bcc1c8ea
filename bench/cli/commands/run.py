"""`bench run`: fit a suite's configs, reusing cached fits, and print the leaderboard."""

from argparse import ArgumentParser, Namespace
from time import perf_counter

from bench import api
from bench.cli import options
from bench.errors import RunError, counted
from bench.report import verdict
from bench.report.across.ranking import is_benchmark
from bench.report.across.summary import one_screen
from bench.report.leaderboards import DEFAULT_TOP, leaderboards
from bench.results.board import boards_of

_MAX_WARNINGS_SHOWN = 5


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a TOML file")
    parser.add_argument("--tag", metavar="NAME", help="a name that serves in place of the run's id")
    options.add_warehouse(parser)
    add_engine(parser)
    parser.add_argument("--retry", action="store_true", help="try failed fits again")
    parser.add_argument(
        "--top",
        type=options.positive,
        default=DEFAULT_TOP,
        metavar="N",
        help="configs to show (default: %(default)s)",
    )


def add_engine(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=options.positive, metavar="N", help="worker processes (default: one a core)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def execute(args: Namespace) -> int:
    started = perf_counter()
    try:
        run = api.run(
            args.suite,
            tag=args.tag,
            warehouse=args.warehouse,
            jobs=args.jobs,
            scheduler=args.scheduler,
            retry=args.retry,
        )
        has_scores = True
    except api.NothingComputed as error:
        run, has_scores = error.run, False
    # These are imported late, so that the workers can start sooner.
    from bench.cli.prose import print_items
    from bench.progress import duration

    for message, fits in list(run.warnings.items())[:_MAX_WARNINGS_SHOWN]:
        options.note(f"Warning in {counted(fits, 'fit')}: {message}")
    if len(run.warnings) > _MAX_WARNINGS_SHOWN:
        options.note("The warehouse holds the other warnings.")
    name = f"Run {run.run_id}" if run.run_id else "This run"
    if run.tag:
        name += f" ({run.tag})"
    options.note(
        f"{name}: {counted(run.fits_computed, 'fit')} computed and {run.fits_reused:,} reused, "
        f"in {duration(perf_counter() - started)}."
    )
    options.note("")
    with run.reading() as (connection, run_id):
        boards = boards_of(connection, run_id)
        items = (
            one_screen(boards, args.top) if is_benchmark(boards) else leaderboards(boards, args.top)
        )
        print_items([*items, verdict.skipped_datasets(connection, run_id)], "table")
    if not has_scores:
        raise RunError("no config could be computed. The reasons are listed above.")
    return 0
