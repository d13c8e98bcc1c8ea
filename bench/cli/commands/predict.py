"""`bench predict`: score a new file with an exported model."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from bench import api
from bench.cli import options
from bench.errors import BenchError, counted
from bench.export import files
from bench.report.document.tables import FORMATS, Tabular, render

_READING = ("sheet", "encoding", "decimal", "day_first")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a .json model, or a .joblib one that you trust"
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="the new rows")
    parser.add_argument(
        "--id",
        action="append",
        default=[],
        metavar="COLUMN",
        help="copy this column of the file to the result; may be repeated",
    )
    parser.add_argument(
        "--score-anyway",
        action="store_true",
        help="also score the rows that are refused by default",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument("--overwrite", "--force", action="store_true", help="replace that file")
    parser.add_argument("--format", choices=list(FORMATS), default="csv", help="default: csv")
    add_reading(parser)


def add_reading(parser: ArgumentParser) -> None:
    """Add the options for a file that differs from the training file."""
    parser.add_argument(
        "--allow-missing", action="store_true", help="treat an absent column as missing values"
    )
    parser.add_argument(
        "--recode",
        action="append",
        default=[],
        nargs=3,
        metavar=("COLUMN", "VALUE", "MEANING"),
        help="read a value as one that the training file has; may be repeated",
    )
    like_training = "default: as for the training file"
    parser.add_argument("--sheet", metavar="NAME", help=like_training)
    parser.add_argument("--encoding", metavar="NAME", help=like_training)
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help=like_training)
    date_order = parser.add_mutually_exclusive_group()
    for option, day_first, month in (
        ("--day-first", True, "February"),
        ("--no-day-first", False, "January"),
    ):
        date_order.add_argument(
            option,
            dest="day_first",
            action="store_const",
            const=day_first,
            help=f"01/02/2024 is in {month} ({like_training})",
        )


def reading_of(args: Namespace) -> dict[str, Any]:
    return {key: value for key in _READING if (value := getattr(args, key)) is not None}


def recode_of(args: Namespace) -> dict[str, dict[str, str]]:
    recode: dict[str, dict[str, str]] = {}
    for column, value, meaning in args.recode:
        recode.setdefault(column, {})[value] = meaning
    return recode


def execute(args: Namespace) -> int:
    out = args.out and args.out.expanduser()
    if out:
        if out.resolve() in (Path(path).expanduser().resolve() for path in (args.file, args.model)):
            raise BenchError(f"{out} is an input of this command. Name another file with --out.")
        if out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
            raise BenchError(f"{out}: the result is text. Name a .csv file; spreadsheets open it.")
        files.check_all_free([out], args.overwrite)
    reading, recode = reading_of(args), recode_of(args)
    with redirect_stdout(sys.stderr):  # What a user's class prints is no part of the table.
        model = api.load_model(args.model)
        rows, findings = model.predict_table(
            args.file, args.id, args.allow_missing, args.score_anyway, recode, **reading
        )
    table = Tabular(rows.columns, rows.iter_rows())
    if out:
        files.write({out: render(table, args.format).encode()})
    else:
        options.print_table(table, args.format)
    unscored = rows.to_series(rows.columns.index("row_id") + 1).null_count()
    summary = f"Scored {counted(len(rows) - unscored, 'row')} with {model.config}."
    summary = f"{summary} {model.explain_columns()}".strip()
    if unscored:
        summary += (
            f' No prediction is given for {counted(unscored, "row")}: see the column "reason". '
            "--score-anyway gives one."
        )
    for line in [summary, *(f"  - {finding.message}" for finding in findings)]:
        options.note(line)
    return 0
