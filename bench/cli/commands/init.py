"""`bench init`: write a starter suite for one data file or several."""

import argparse
import os
from pathlib import Path

from bench.errors import BenchError, shell_word
from bench.report.document.text import printable

_KEYS = (
    "target", "positive", "censored", "follow_up", "horizon", "weight", "keep", "sheet", "encoding",
    "outcome",
)  # fmt: skip


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", nargs="+", help="a CSV, workbook or other table; or several"
    )
    parser.add_argument("--target", metavar="COLUMN", required=True, help="the outcome's column")
    parser.add_argument(
        "--positive", metavar="CLASS", help='the class or the event to detect, or "minority"'
    )
    parser.add_argument(
        "--outcome",
        choices=("continuous", "classes"),
        help="how to read a target of numbers (default: by its values)",
    )
    parser.add_argument("--follow-up", metavar="COLUMN", help="the time to the event or censoring")
    parser.add_argument(
        "--horizon",
        metavar="T",
        type=float,
        nargs="+",
        help="the time by which to predict the risk",
    )
    parser.add_argument(
        "--censored",
        action="append",
        metavar="STATUS",
        help="the target's value for no event; may be repeated",
    )
    parser.add_argument("--weight", metavar="COLUMN", help="sampling weights")
    parser.add_argument(
        "--keep",
        action="append",
        metavar="COLUMN",
        help='a column that no data check may refuse, or "*" for all; may be repeated',
    )
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    parser.add_argument("--encoding", metavar="NAME", help="the encoding of a text file")
    parser.add_argument(
        "--no-header", action="store_true", help="the first row is data: column1, column2, ..."
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        help="where to write (default: suites/<DATA>.toml, or suites/benchmark.toml)",
    )


def execute(args: argparse.Namespace) -> int:
    from bench.data.starter import draft_benchmark, draft_suite
    from bench.suite.many_datasets import matching_files

    # The shells of Windows leave patterns to the program.
    files = [*dict.fromkeys(Path(f) for each in args.data for f in matching_files(each, Path()))]
    for path in files:
        if not os.path.exists(path):
            raise BenchError(f"{path}: no such file.")
    is_single = len(files) == 1
    out: Path = args.out or Path("suites", f"{files[0].stem if is_single else 'benchmark'}.toml")
    if os.path.lexists(out):
        raise BenchError(f"{out} exists, and is left as it is. Name another file with --out.")
    keys = {key: value for key in _KEYS if (value := getattr(args, key)) is not None}
    if args.horizon:
        times = [int(time) if time.is_integer() else time for time in args.horizon]
        keys["horizon"] = times if times[1:] else times[0]
    if args.censored and len(args.censored) == 1:
        keys["censored"] = args.censored[0]
    if args.no_header:
        keys["header"] = False
    starter = draft_suite(files[0], out, keys) if is_single else draft_benchmark(files, out, keys)
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("xb") as file:
        file.write(starter.text.encode(errors="surrogateescape"))

    lines = [f"Wrote {out}" if is_single else f"Wrote {out}, with {len(files):,} data sets"]
    if table := starter.table:
        lines.append(f"Rows: {len(table.outcome):,}. Features: {len(table.features):,}.")
        lines.append(f"{table.target}: {table.outcome.summary()}")
        lines += [f"Left out: {name} ({why})" for name, why in table.left_out.items()]
    lines += [f"Set {line}" for line in starter.chosen]
    if starter.to_do:
        lines.append(f"Before it can run: {starter.to_do}")
    lines.append(f"Next: bench run {shell_word(out)}")
    print("\n".join(map(printable, lines)))
    return 0
