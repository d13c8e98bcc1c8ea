"""`bench validate`: test an exported model on a cohort with outcomes, and update it."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from bench import api
from bench.api.validating import UPDATES
from bench.cli import options
from bench.cli.commands import predict
from bench.cli.prose import print_items
from bench.report.document.text import file_name

# Each is a key of a suite's data set, and the name under which argparse stores it.
_KEYS = (
    "target", "positive", "follow_up", "censored", "horizon", "group", "weight", "subgroups",
    "where", "keep",
)  # fmt: skip


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a .json model, or a .joblib one that you trust"
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="the patients, with their outcomes")
    add = parser.add_argument
    add("--out", type=Path, metavar="FOLDER", help="default: reports/validation-FILE")
    add("--name", metavar="NAME", help="the hospital's name, for the report and for bench pool")
    add("--update", choices=UPDATES, help="the update to save (default: the recommended one)")
    add("--save", type=Path, metavar="NEW", help="write the updated model to this file")
    add("--overwrite", "--force", action="store_true", help="replace that file")
    add("--warehouse", type=Path, metavar="FILE", help="keep the run, which has patients' rows")
    add("--jobs", type=options.positive, metavar="N", help="worker processes (default: one a core)")

    add = parser.add_argument_group("the outcome (default: as the model's file says)").add_argument
    add("--target", metavar="COLUMN", help="the outcome, or the status at the end of follow-up")
    add("--positive", metavar="VALUE", help="the positive class, or the event")
    add("--time", "--follow-up", dest="follow_up", metavar="COLUMN", help="the follow-up time")
    add("--censored", nargs="+", metavar="VALUE", help="the statuses that mean censoring")
    add("--horizon", nargs="+", type=float, metavar="TIME", help="only these of the model's")

    group = parser.add_argument_group("the cohort")
    add = group.add_argument
    add("--where", metavar="SQL", help="only the rows that meet this condition")
    add("--group", metavar="COLUMN", help="the patient, if one can have several rows")
    add("--weight", metavar="COLUMN", help="sampling weights")
    add("--subgroup", dest="subgroups", nargs="+", metavar="COLUMN", help="compare its levels")
    pair: dict[str, Any] = {"action": "append", "default": [], "nargs": 2}
    add("--derive", **pair, metavar=("COLUMN", "SQL"), help="compute a column; may be repeated")
    add("--missing", **pair, metavar=("COLUMN", "VALUE"), help="read this value as missing")
    add("--keep", nargs="+", metavar="COLUMN", help="take a column as it is, despite a data check")
    predict.add_reading(parser)


def execute(args: Namespace) -> int:
    out = args.out or Path("reports", f"validation-{file_name(args.file.stem.lower())}")
    keys = {key: getattr(args, key) for key in _KEYS} | predict.reading_of(args)
    keys |= {"recode": predict.recode_of(args), "derive": dict(args.derive), "missing": {}}
    for column, value in args.missing:
        keys["missing"].setdefault(column, []).append(value)
    named = ("name", "update", "save", "overwrite", "allow_missing", "warehouse", "jobs")
    with redirect_stdout(sys.stderr):  # What a user's class prints is no part of the result.
        result = api.validate(
            args.model, args.file, out=out, **{name: getattr(args, name) for name in named}, **keys
        )
    print_items([*result.findings.items(), [*_closing(result, args, out)]], "table")
    return 0


def _closing(result: api.Validation, args: Namespace, out: Path) -> Iterator[str]:
    yield f"Wrote the report (README.md, index.html, manuscript.docx) and validation.json in {out}"
    if args.file.expanduser().resolve().is_relative_to(out.expanduser().resolve()):
        yield f"That folder also holds {args.file.name}, so send only the files that were written."
    else:
        yield "They hold no patient's row. For bench pool, send validation.json."
    if args.save and result.updated:
        yield f"Saved {result.updated.config}, as {args.save}"
    elif args.save:
        yield "No model was saved, as no update is recommended. --update chooses one."
    elif args.update or result.recommended not in (None, "none"):
        yield f"To save that model, add --update {args.update or result.recommended} --save NEW."
