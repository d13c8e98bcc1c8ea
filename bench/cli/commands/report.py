"""`bench report`: tables, figures and a Methods paragraph for a past run."""

from argparse import ArgumentParser, Namespace

from bench.cli import options
from bench.report.document.text import printable


def configure(parser: ArgumentParser) -> None:
    options.add_selection(parser, suite_as="suite")
    parser.add_argument("--out", metavar="DIR", help="the folder to write (default: reports/SUITE)")
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    from bench.report.write import write_report

    folder = write_report(
        args.suite,
        warehouse=args.warehouse,
        out=args.out,
        run_id=args.run,
        dataset=args.dataset,
        validation=args.validation,
    )
    print(printable(f"Wrote README.md, index.html, tables/ and figures/ in {folder}"))
    return 0
