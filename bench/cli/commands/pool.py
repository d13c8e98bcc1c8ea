"""`bench pool`: pool several hospitals' validations of one model, by random effects."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bench import api
from bench.cli.prose import print_items


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="each hospital's validation.json, or its folder"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("reports", "pooled"),
        metavar="FOLDER",
        help="default: %(default)s",
    )


def execute(args: Namespace) -> int:
    pooled = api.pool(args.files, out=args.out)
    files = "README.md, index.html, manuscript.docx, pooled.json and figures/forest.png"
    wrote = f"Wrote {files} in {args.out}"
    print_items([*pooled.items(), [wrote]], "table")
    return 0
