"""Fairness: the best configs in each subgroup, and the differences between subgroups."""

from collections.abc import Iterator

from bench.privacy import FEWEST_PATIENTS, PATIENTS, names_people
from bench.report import standings, target, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.document.text import listed
from bench.report.figures import intervals
from bench.report.rows import Columns, Row, Rows, among, cell, fetch, grouped, values
from bench.report.sections.clinical import not_shown, panel_rows
from bench.report.standings import limits_cell, side_by_side

_TESTED = f"""
SELECT
    subgroup, source_column, {PATIENTS} AS patients, count(DISTINCT row_id) AS tested,
    count(DISTINCT row_id) FILTER (actual = classes[2] AND coalesce(follow_up <= horizons[1], true))
        AS positives
FROM (SELECT *, unnest(row_ids) AS row_id FROM _subgroups)
JOIN cohort USING (run_id, dataset, row_id)
JOIN (SELECT run_id, dataset, classes, horizons FROM datasets) USING (run_id, dataset)
JOIN splits USING (run_id, dataset, row_id)
WHERE {{board}}
GROUP BY ALL ORDER BY subgroup
"""
_DIFFERENCES = (
    "The differences, each from the largest subgroup of its kind. "
    "The 95% intervals are not adjusted for their number."
)


def subgroups(context: SectionContext) -> Iterator[Block]:
    board = context.board
    if declared := fetch(
        board.connection, f"SELECT 1 FROM _subgroups WHERE {board.data_condition}"
    ):
        shown = _shown(context)
        for close_up in context.close_ups:
            yield from _subgroups(close_up, shown, len(declared))


def _shown(context: SectionContext) -> dict[str, Row]:
    """Return the counts and the name of each subgroup of enough patients. People get numbers."""
    tested = fetch(context.board.connection, _TESTED.format(board=context.board.condition))
    shown = {}
    for column, rows in grouped(tested, "source_column").items():
        levels = [row.subgroup.removeprefix(f"{column} = ") for row in rows]
        of_people = column and (names_people(column, levels) or column in context.withheld.people)
        for number, row in enumerate((r for r in rows if r.patients >= FEWEST_PATIENTS), 1):
            row.name = f"{column} no. {number}" if of_people else row.subgroup
            shown[row.subgroup] = row
    return shown


def _subgroups(context: SectionContext, shown: dict[str, Row], declared: int) -> Iterator[Block]:
    board, names = context.board, {subgroup: row.name for subgroup, row in shown.items()}
    selected = "subgroup, cutoff, metric, estimate, ci_low, ci_high"
    enough = f"patients >= {FEWEST_PATIENTS} AND {among('subgroup', names)}"
    rows = context.of(context.subject, "subgroup_scores", selected, enough, "ORDER BY 2, metric")
    sizes = {row.subgroup: shown[row.subgroup].tested for row in rows}
    found = grouped(rows, "metric")
    cutoff = next(filter(None, values(rows, "cutoff")), 0)
    for row in rows:
        row.patients = sizes[row.subgroup]
        row.positives = shown[row.subgroup].positives if target.has(board, "risks") else None
        row.subgroup, row.cutoff = names[row.subgroup], cutoff or None
    usual = [*standings.interval_metrics(board), *board.headline]
    of_values = [m for m in found if m not in board.metrics or board.metrics[m].reads == "values"]
    of_risks = of_values if target.has(board, "risks") else []
    usual = [m for m in dict.fromkeys(usual + of_values) if m in found and m not in of_risks]
    gaps = side_by_side(_differences(context, sizes, names), "subgroup")
    at = f" Net benefit is at a risk of {cutoff:g}, and rises with prevalence." * bool(cutoff)

    def tables(name: str, caption: str, first: Columns, metrics: list[str]) -> Iterator[Block]:
        headings = {wording.metric_heading(metric): metric for metric in metrics}
        scores = {heading: limits_cell(metric) for heading, metric in headings.items()}
        columns = {"Subgroup": cell("subgroup"), **first, **scores}
        yield from context.listing(name, caption, side_by_side(rows, "subgroup"), columns)
        columns = {"Subgroup": cell("subgroup"), "Minus": cell("against")}
        columns |= {heading: limits_cell(m, wording.difference) for heading, m in headings.items()}
        yield from context.listing(f"{name}-differences", _DIFFERENCES, gaps, columns)

    horizon = target.by_horizon(board)
    caption = f"{listed(context.subject)} in each subgroup{horizon}, with 95% intervals."
    caption += " An error is the observed less the predicted value." * target.has(board, "values")
    counts = {"Rows": cell("patients", wording.count)}
    counts |= {"Events" if horizon else "Positive": cell("positives")} if of_risks else {}
    yield from tables("subgroups", caption, counts, usual)
    if of_risks:
        words = f"The risks of {caption} An O/E ratio above 1 means that they are too low.{at}"
        yield from tables("subgroup-risks", words, {}, of_risks)
    drawn = panel_rows(rows, "subgroup", usual[:1] + (of_risks or usual[1:])[-2:])
    yield from context.picture("subgroups", caption + at, intervals.panels, drawn)
    yield from not_shown(declared - len(sizes) if context.subject else 0, "subgroup")


def _differences(context: SectionContext, sizes: dict[str, int], names: dict[str, str]) -> Rows:
    """Return each subgroup's differences from the largest of its rivals, if that is larger."""
    if len(sizes) < 2:
        return []
    rows = context.of(
        context.subject,
        "subgroup_differences",
        "subgroup_a AS subgroup, subgroup_b AS against, metric, difference AS estimate, "
        "ci_low, ci_high",
        f"{among('subgroup_a', sizes)} AND {among('subgroup_b', sizes)}",
        "ORDER BY subgroup_a, metric",
    )
    largest = {
        own: max([own, *values(part, "against")], key=lambda name: (sizes[name], name))
        for own, part in grouped(rows, "subgroup").items()
    }
    rows = [row for row in rows if row.against == largest[row.subgroup]]
    for row in rows:
        row.subgroup, row.against = names[row.subgroup], names[row.against]
    return rows
