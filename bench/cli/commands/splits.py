"""`bench splits`: write each fold's test rows, so that other software can predict them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bench import api
from bench.cli import options
from bench.errors import BenchError, counted
from bench.export import files
from bench.report.document.tables import Tabular, render


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a TOML file")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument("--overwrite", "--force", action="store_true", help="replace that file")
    parser.add_argument(
        "--training", action="store_true", help="write each fold's training rows instead"
    )


def execute(args: Namespace) -> int:
    out = args.out and args.out.expanduser()
    if out:
        if out.suffix.lower() != ".csv":
            raise BenchError(f"{out}: the splits are written as CSV. Name a .csv file.")
        files.check_all_free([out], args.overwrite)
    rows = api.splits(args.suite, training=args.training)
    table = Tabular(rows.columns, rows.iter_rows())
    if not out:
        options.print_table(table, "csv")
        return 0
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(render(table, "csv").encode())
    written = counted(len(rows), "training row" if args.training else "test row")
    options.note(f"Wrote {written} to {out}. A row_id counts the data's rows from 0.")
    return 0
