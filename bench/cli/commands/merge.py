"""`bench merge`: add the runs of another warehouse to this one."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bench.cli import options
from bench.cli.prose import Item, print_items
from bench.errors import counted
from bench.report.rows import Columns, cell, displayed
from bench.warehouse.merge import merge


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a warehouse, which is only read")
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    runs = merge(args.warehouse, args.file.expanduser())
    added = [run for run in runs if run.added]
    sentences = [f"Added {counted(len(added), 'run')} from {args.file}."]
    if known := sum(run.run_id is not None and not run.added for run in runs):
        sentences.append(f"This warehouse had {counted(known, 'run')} of it already.")
    if going := sum(run.run_id is None for run in runs):
        sentences.append(f"Left out as still running: {counted(going, 'run')}.")
    items: list[Item] = [[" ".join(sentences)]]
    if added:
        columns: Columns = {
            "Run": cell("run_id"),
            "Was": cell("other_run_id"),
            "Tag": cell("tag"),
            "Suite": cell("suite"),
            "Status": cell("status"),
        }
        items.append(displayed(added, columns))
    print_items(items, "table")
    return 0
