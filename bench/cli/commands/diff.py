"""`bench diff`: what differs between two runs."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import astuple

from bench.cli import options
from bench.cli.prose import print_items
from bench.errors import counted
from bench.report import wording
from bench.report.document.tables import EXACT_FORMATS, Numeral, Tabular
from bench.report.document.text import printable
from bench.report.rows import Columns, displayed
from bench.results.combined import run_labels
from bench.results.differences import SECTIONS, Difference, read_differences
from bench.results.picking import pick_run
from bench.results.query import column_names
from bench.warehouse.file import read
from bench.warehouse.tags import id_or_tag

MAX_ROWS = 20  # Of each section's table in the terminal.


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("a", type=id_or_tag, metavar="A", help="a run's id or tag")
    parser.add_argument("b", type=id_or_tag, metavar="B", help="another run's id or tag")
    parser.add_argument("--all", action="store_true", help=f"over {MAX_ROWS} rows of each table")
    parser.add_argument(
        "--format", choices=["table", *EXACT_FORMATS], default="table", help="default: %(default)s"
    )
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    with read(args.warehouse) as connection:
        a, b = (pick_run(connection, run=name) for name in (args.a, args.b))
        differences = read_differences(connection, a, b)
    if args.format in EXACT_FORMATS:
        table = Tabular(column_names(Difference), map(astuple, differences))
        options.print_table(table, args.format)
        return 0
    labels = run_labels([a, b])
    names = labels[a.run_id], labels[b.run_id]
    print(printable(f"From {a.title} to {b.title}"))
    for section in SECTIONS:
        rows = [row for row in differences if row.section == section]
        print(f"\n{section.capitalize()}{'' if rows else ': no difference'}")
        _print_section(rows, names, args.all)
    return 0


def _print_section(rows: Sequence[Difference], names: tuple[str, str], in_full: bool) -> None:
    headings = f"Run {names[0]}", f"Run {names[1]}"
    facts = [row for row in rows if row.patch is None]
    if facts:
        are_scores = facts[0].section == "scores"
        facts.sort(key=lambda row: -abs(row.difference or 0))
        shown = facts if in_full else facts[:MAX_ROWS]
        columns = _score_columns(shown, headings) if are_scores else _fact_columns(shown, headings)
        notes = _score_notes(facts, *names) if are_scores else []
        if hidden := len(facts) - len(shown):
            notes.append(f"Not shown: {counted(hidden, 'more difference')}. --all lists them.")
        print_items([displayed(shown, columns), notes], "table")
    for row in rows:
        if row.patch is not None:
            _print_patch(row, headings)


def _print_patch(row: Difference, headings: tuple[str, str]) -> None:
    if not (row.a and row.b):
        run = headings[0] if row.a else headings[1]
        print(printable(f"{run} alone recorded the module {row.name}."))
        return
    if row.section == "code":
        print(printable(f"The module {row.name}:"))
    for line in (row.patch or "").splitlines():
        print(printable(f"  {line.expandtabs(4)}"))


def _place_columns(rows: Sequence[Difference]) -> Columns:
    """Return the table columns "Data set" and "Validation", each only if the rows need it."""
    columns = {}
    if any(row.dataset for row in rows):
        columns["Data set"] = lambda row: row.dataset
    if len({row.validation for row in rows} - {None}) > 1:
        columns["Validation"] = lambda row: row.validation
    return columns


def _fact_columns(rows: Sequence[Difference], headings: tuple[str, str]) -> Columns:
    return {
        **_place_columns(rows),
        "What": lambda row: row.name,
        headings[0]: lambda row: row.a or "–",
        headings[1]: lambda row: row.b or "–",
    }


def _score_columns(rows: Sequence[Difference], headings: tuple[str, str]) -> Columns:
    def score(status: str | None, estimate: float | None) -> Numeral:
        return wording.number(estimate) if status == "complete" else Numeral(status or "–")

    def change(row: Difference) -> Numeral:
        if _is_unpaired(row):
            return Numeral("not paired")
        return wording.signed(row.difference, wording.decimals(row.estimate_a, row.estimate_b))

    return {
        **_place_columns(rows),
        "Config": lambda row: row.name,
        headings[0]: lambda row: score(row.a, row.estimate_a),
        headings[1]: lambda row: score(row.b, row.estimate_b),
        "Difference": change,
    }


def _is_unpaired(row: Difference) -> bool:
    return row.difference is None and None not in (row.estimate_a, row.estimate_b)


def _score_notes(rows: Sequence[Difference], a: str, b: str) -> list[str]:
    notes = [f"The metric is {rows[0].metric}."]
    if any(row.difference is not None for row in rows):
        notes.append(f'"bench compare CONFIG --run {b} --against-run {a}" tests a difference.')
    if any(map(_is_unpaired, rows)):
        notes.append("Scores on different rows or splits are not paired, so they are not compared.")
    return notes
