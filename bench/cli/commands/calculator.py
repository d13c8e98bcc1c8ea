"""`bench calculator`: write a portable model as one web page that works offline."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bench import api
from bench.report.document.text import printable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a JSON file from bench export")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: MODEL, ending in .html")
    parser.add_argument("--overwrite", "--force", action="store_true", help="replace that file")
    parser.add_argument("--title", metavar="TEXT", help="the outcome, as the page's heading")
    parser.add_argument(
        "--population",
        metavar="TEXT",
        help="whom the model is for, with any inclusion criteria",
    )


def execute(args: Namespace) -> int:
    out = args.out or args.model.parent / f"{args.model.stem}.html"
    page = api.calculator(
        args.model, out, title=args.title, population=args.population, overwrite=args.overwrite
    )
    print(printable(f"Calculator: {page} ({page.stat().st_size / 1000:,.0f} kB)"))
    print("Open it in a web browser. It works offline, and sends and stores nothing.")
    print("Its fields take their names and units from the suite's `labels`.")
    return 0
