"""Fairness: the best configs in each subgroup, and the differences between subgroups."""

from collections.abc import Iterator

from bench.privacy import FEWEST_PATIENTS, PATIENTS, names_people
from bench.report import standings, target, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.document.text import listed
from bench.report.figures import intervals
from bench.report.rows import Columns, Row, Rows, among, cell, fetch, grouped, values
from bench.report.sections import prediction_intervals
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
_SCORES = """
SELECT config, subgroup, cutoff, metric, estimate, ci_low, ci_high
FROM subgroup_scores WHERE {wanted} AND subgroup IN {shown}
UNION ALL BY NAME
SELECT
    config, subgroup_a AS subgroup, subgroup_b AS against, metric, difference AS estimate, ci_low,
    ci_high
FROM subgroup_differences WHERE {wanted} AND subgroup_a IN {shown} AND subgroup_b IN {shown}
ORDER BY subgroup, metric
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
        configs = [config for each in context.close_ups for config in each.subject]
        wanted = f"{board.condition} AND {among('config', configs)}"
        large = f"{wanted} AND patients >= {FEWEST_PATIENTS} AND {among('subgroup', shown)}"
        names = f"(SELECT subgroup FROM subgroup_scores WHERE {large})"
        query = _SCORES.format(wanted=wanted, shown=names)
        rows = fetch(board.connection, query)
        for close_up in context.close_ups:
            own = [row for row in rows if row.config in close_up.subject]
            yield from _subgroups(close_up, own, shown, len(declared))


def _shown(context: SectionContext) -> dict[str, Row]:
    """Return the counts and the name of each subgroup of enough patients. People get numbers."""
    tested = fetch(context.board.connection, _TESTED.format(board=context.board.condition))
    cohort = "splits JOIN cohort USING (run_id, dataset, row_id)"
    everyone, shown = context.board.rows(cohort, f"{PATIENTS} AS n")[0].n, {}
    for column, rows in grouped(tested, "source_column").items():
        levels = [row.subgroup.removeprefix(f"{column} = ") for row in rows]
        of_people = column and (names_people(column, levels) or column in context.withheld.people)
        large = [row for row in rows if row.patients >= FEWEST_PATIENTS]
        rest = everyone - sum(values(large, "patients"))
        for number, row in enumerate(large, 1):
            # The cohort's counts, less these, would be those of the few who are left.
            row.is_counted = not any(
                0 < n < FEWEST_PATIENTS for n in (rest, everyone - row.patients)
            )
            row.name = f"{column} no. {number}" if of_people else row.subgroup
            shown[row.subgroup] = row
    return shown


def _subgroups(
    context: SectionContext, scored: Rows, shown: dict[str, Row], declared: int
) -> Iterator[Block]:
    board, names = context.board, {subgroup: row.name for subgroup, row in shown.items()}
    rows = [Row(**vars(row)) for row in scored if not row.against]
    sizes = {row.subgroup: shown[row.subgroup].tested for row in rows}
    found = grouped(rows, "metric")
    cutoff = next(filter(None, values(rows, "cutoff")), 0)
    for row in rows:
        del row.against
        own = shown[row.subgroup]
        row.patients = own.tested if own.is_counted else None
        row.positives = own.positives if own.is_counted and target.has(board, "risks") else None
        row.subgroup, row.cutoff = names[row.subgroup], cutoff or None
    usual = [*standings.interval_metrics(board), *board.headline]
    of_values = [m for m in found if m not in board.metrics or board.metrics[m].reads == "values"]
    of_risks = of_values if target.has(board, "risks") else []
    usual = [m for m in dict.fromkeys(usual + of_values) if m in found and m not in of_risks]
    gaps = side_by_side(
        _differences([row for row in scored if row.against], sizes, names), "subgroup"
    )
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
    if None in values(rows, "patients"):
        caption += f" Counts that would reveal those of under {FEWEST_PATIENTS} others are hidden."
    counts = {"Rows": cell("patients", wording.count)}
    counts |= (
        {"Events" if horizon else "Positive": cell("positives", wording.count)} if of_risks else {}
    )
    yield from tables("subgroups", caption, counts, usual)
    if of_risks:
        words = f"The risks of {caption} An O/E ratio above 1 means that they are too low.{at}"
        yield from tables("subgroup-risks", words, {}, of_risks)
    yield from prediction_intervals.by_subgroup(context, {name: names[name] for name in sizes})
    beside = [metric for metric in ("net_benefit", "oe_ratio") if metric in found]
    drawn = panel_rows(rows, "subgroup", usual[:1] + (beside or usual[1:3]))
    yield from context.picture("subgroups", caption + at, intervals.panels, drawn)
    yield from not_shown(declared - len(sizes) if context.subject else 0, "subgroup")


def _differences(rows: Rows, sizes: dict[str, int], names: dict[str, str]) -> Rows:
    """Return each subgroup's differences from the largest of its rivals, if that is larger."""
    largest = {
        own: max([own, *values(part, "against")], key=lambda name: (sizes[name], name))
        for own, part in grouped(rows, "subgroup").items()
    }
    rows = [row for row in rows if row.against == largest[row.subgroup]]
    for row in rows:
        row.subgroup, row.against = names[row.subgroup], names[row.against]
        del row.cutoff
    return rows
