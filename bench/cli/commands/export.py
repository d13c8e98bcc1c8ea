"""`bench export`: refit a config on all rows, and save it with its card."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bench import api
from bench.cli import options
from bench.cli.commands.run import add_engine
from bench.errors import BenchError
from bench.export.files import card_path
from bench.report.document.text import file_name, printable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="the TOML file of a suite that has been run")
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="default: the best")
    parser.add_argument("--config", dest="named", metavar="CONFIG", help="the same, as an option")
    parser.add_argument("--dataset", metavar="NAME", help="needed when the suite has several")
    parser.add_argument("--validation", metavar="NAME", help="the design whose scores to quote")
    options.add_run(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="default: models/SUITE.joblib; name a .json file for a portable model",
    )
    parser.add_argument("--overwrite", "--force", action="store_true", help="replace the files")
    options.add_warehouse(parser)
    add_engine(parser)


def execute(args: Namespace) -> int:
    from bench.export.card import DISCLOSURE
    from bench.export.portable_model import PortableModel
    from bench.suite.load import load_suite

    if args.config and args.named and args.config != args.named:
        raise BenchError(f'Two configs are named, "{args.config}" and "{args.named}". Give one.')
    suite = load_suite(args.suite)
    past = api.open(args.warehouse)
    run = past.run(args.run) if isinstance(args.run, int) else past.run(suite.name, tag=args.run)
    if run.suite != suite.name:
        raise BenchError(
            f'Run {run.run_id} is of the suite "{run.suite}", not of "{suite.name}". A model is '
            "exported with the suite that made its run. Name that suite's file, or leave out --run "
            f'to use the latest run of "{suite.name}".'
        )
    out = (args.out or Path("models", f"{file_name(suite.name)}.joblib")).expanduser()
    model = run.export(
        out,
        args.config or args.named,
        dataset=args.dataset,
        validation=args.validation,
        suite=suite,
        overwrite=args.overwrite,
        jobs=args.jobs,
        scheduler=args.scheduler,
    )
    print(printable(f"Exported {model.config} from run {run.run_id}, refitted on all rows."))
    if isinstance(model, PortableModel):
        for sentence in (*model.document.departures, DISCLOSURE):
            print(printable(f"  - {sentence}"))
    print(printable(f"Model: {out}"))
    print(printable(f"Card:  {card_path(out)}"))
    return 0
