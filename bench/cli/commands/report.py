"""`bench report`: a short report of a past run, with its supplement."""

from argparse import ArgumentParser, Namespace

from bench.cli import options
from bench.report.document.text import listed, printable


def configure(parser: ArgumentParser) -> None:
    options.add_selection(parser, suite_as="suite")
    parser.add_argument("--out", metavar="DIR", help="the folder to write (default: reports/SUITE)")
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    from bench.report.document.drawing import prepare_workers

    prepare_workers()  # They import matplotlib while this process does.
    from bench.report.write import write_report

    folder = write_report(
        args.suite,
        warehouse=args.warehouse,
        out=args.out,
        run_id=args.run,
        dataset=args.dataset,
        validation=args.validation,
        notify=options.note,
    )
    names = ["README.md", "index.html", "manuscript.docx", "supplement.md", "tripod-ai.md"]
    files = listed([name for name in names if (folder / name).exists()], len(names))
    print(printable(f"Wrote {files}, with tables/ and figures/, in {folder}"))
    return 0
