"""`bench fetch`: download the data sets that suites name by URL or OpenML id."""

import argparse
import sys

from bench.errors import BenchError
from bench.report.document.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suites", metavar="SUITE", nargs="+", help="a suite's TOML file")


def execute(args: argparse.Namespace) -> int:
    from bench.data.files.sources import fetch_dataset
    from bench.suite.load import load_suite

    status = 0
    for suite in list(map(load_suite, args.suites)):
        names = [name for name, spec in suite.datasets.items() if spec.is_downloaded]
        if not names:
            print(printable(f"{suite.origin.source}: nothing to download"))
        for name in names:
            try:
                path, is_new = fetch_dataset(suite, name)
            except BenchError as error:  # One dead address must not hold up the others.
                print("error:", printable(str(error)), file=sys.stderr)
                status = max(status, error.exit_status)
            else:
                state = "downloaded to" if is_new else "verified at"
                print(printable(f"{name}: {state} {path}"), flush=True)
    return status
