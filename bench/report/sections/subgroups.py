"""The best configs in each subgroup and at each site, and the differences between subgroups."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bench.errors import counted
from bench.privacy import MIN_PATIENTS, names_people
from bench.report import ranking, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Paragraph
from bench.report.document.text import listed
from bench.report.figures import intervals
from bench.report.ranking import limits_cell, side_by_side
from bench.report.rows import (
    Columns,
    Row,
    Rows,
    cell,
    grouped,
    values,
    with_columns,
    without_columns,
)
from bench.report.sections import prediction_intervals
from bench.results.board import StoredBoard
from bench.results.cohorts import read_tested_size
from bench.results.subgroups import (
    SiteScore,
    SubgroupScore,
    SubgroupSize,
    count_subgroups,
    read_site_scores,
    read_subgroup_scores,
    read_subgroup_sizes,
)
from bench.results.withheld import read_withheld

MAX_NAMES_DRAWN = 40
_CALIBRATION = ("oe_ratio", "mean_error", "calibration_slope")
_DIFFERENCES = (
    "Each subgroup's difference from the largest subgroup of its kind. "
    "The 95% confidence intervals are not adjusted for multiple comparisons."
)


def subgroups(context: SectionContext) -> Iterator[Block]:
    board = context.board
    if declared := count_subgroups(board):
        shown = shown_subgroups(board)
        configs = [config for each in context.close_ups for config in each.subject]
        rows = read_subgroup_scores(board, configs, shown)
        for close_up in context.close_ups:
            own = [row for row in rows if row.config in close_up.subject]
            yield from _subgroups(close_up, own, shown, declared)


@dataclass(frozen=True)
class _Shown:
    """A subgroup that has enough patients to be shown."""

    name: str
    size: SubgroupSize
    has_counts: bool  # False if subtracting its counts from the cohort's would leave too few.


def shown_subgroups(board: StoredBoard) -> dict[str, _Shown]:
    """Return the subgroups that may be shown. Those named after people are numbered instead."""
    everyone, people = read_tested_size(board).patients, read_withheld(board).people
    shown = {}
    for column, rows in grouped(read_subgroup_sizes(board), "source_column").items():
        levels = [row.subgroup.removeprefix(f"{column} = ") for row in rows]
        of_people = column and (names_people(column, levels) or column in people)
        large = [row for row in rows if row.patients >= MIN_PATIENTS]
        rest = everyone - sum(row.patients for row in large)
        for number, row in enumerate(large, 1):
            reveals_few = any(0 < n < MIN_PATIENTS for n in (rest, everyone - row.patients))
            name = f"{column} no. {number}" if of_people else row.subgroup
            shown[row.subgroup] = _Shown(name, row, not reveals_few)
    return shown


def _subgroups(
    context: SectionContext, scored: list[SubgroupScore], shown: dict[str, _Shown], declared: int
) -> Iterator[Block]:
    board, names = context.board, {subgroup: row.name for subgroup, row in shown.items()}
    rows = [without_columns(row, "against") for row in scored if not row.against]
    sizes = {row.subgroup: shown[row.subgroup].size.rows for row in rows}
    found = grouped(rows, "metric")
    cutoff = next(filter(None, values(rows, "cutoff")), 0)
    for row in rows:
        own = shown[row.subgroup]
        row.patients = own.size.rows if own.has_counts else None
        row.positives = own.size.events if own.has_counts and board.data.predicts_risk else None
        row.subgroup, row.cutoff = names[row.subgroup], cutoff or None
    usual = [*ranking.interval_metrics(board), *board.headline]
    of_values = [m for m in found if m not in board.metrics or board.metrics[m].reads == "values"]
    of_risks = of_values if board.data.predicts_risk else []
    usual = [m for m in dict.fromkeys(usual + of_values) if m in found and m not in of_risks]
    differences = side_by_side(
        _differences([row for row in scored if row.against], sizes, names), "subgroup"
    )
    at = f" Net benefit is at a risk of {cutoff:g}, and rises with prevalence." if cutoff else ""

    def tables(name: str, caption: str, first: Columns, metrics: list[str]) -> Iterator[Block]:
        headings = {wording.metric_heading(metric): metric for metric in metrics}
        scores = {heading: limits_cell(metric) for heading, metric in headings.items()}
        columns = {"Subgroup": cell("subgroup"), **first, **scores}
        yield from context.listing(name, caption, side_by_side(rows, "subgroup"), columns)
        columns = {"Subgroup": cell("subgroup"), "Minus": cell("against")}
        columns |= {heading: limits_cell(m, wording.difference) for heading, m in headings.items()}
        yield from context.listing(f"{name}-differences", _DIFFERENCES, differences, columns)

    horizon = wording.by_horizon(board.data)
    caption = f"{listed(context.subject)} in each subgroup{horizon}, with 95% confidence intervals."
    if board.data.predicts_values:
        caption += " An error is the observed minus the predicted value."
    if None in values(rows, "patients"):
        caption += f" Counts that would reveal those of under {MIN_PATIENTS} others are hidden."
    counts = {"Rows": cell("patients", wording.count)}
    counts |= (
        {"Events" if horizon else "Positive": cell("positives", wording.count)} if of_risks else {}
    )
    yield from tables("subgroups", caption, counts, usual)
    if of_risks:
        words = f"The risks of {caption} An O/E ratio above 1 means that they are too low.{at}"
        yield from tables("subgroup-risks", words, {}, of_risks)
    if board.data.predicts_values:
        yield from prediction_intervals.by_subgroup(context, {name: names[name] for name in sizes})
    beside = [metric for metric in ("net_benefit", "oe_ratio") if metric in found]
    drawn = _panel_rows(rows, "subgroup", usual[:1] + (beside or usual[1:3]))
    yield from context.picture("subgroups", caption + at, intervals.panels, drawn)
    yield from _not_shown(context, declared - len(sizes) if context.subject else 0, "subgroup")


def _differences(
    rows: list[SubgroupScore], sizes: dict[str, int], names: dict[str, str]
) -> list[Row]:
    """Return each subgroup's difference from the largest subgroup that it was compared with."""
    largest = {
        own: max([own, *values(part, "against")], key=lambda name: (sizes[name], name))
        for own, part in grouped(rows, "subgroup").items()
    }
    return [
        without_columns(
            replace(row, subgroup=names[row.subgroup], against=names[against]), "cutoff"
        )
        for row in rows
        if row.against == (against := largest[row.subgroup])
    ]


def _not_shown(context: SectionContext, count: int, noun: str) -> Iterator[Block]:
    if count:
        yield Paragraph(
            f"Not shown, with under {MIN_PATIENTS} tested {context.board.person}s: "
            f"{counted(count, noun)}."
        )


def site_scores(context: SectionContext) -> list[SiteScore]:
    """Return the scores at the sites that may be shown, and then their summaries.

    Sites that are people, such as surgeons, are numbered.
    """
    board = context.board
    metrics = [*ranking.interval_metrics(board), *_CALIBRATION]
    withheld, scores = read_withheld(board), read_site_scores(board, context.subject[0], metrics)
    of_sites = grouped([row for row in scores if row.test_size is not None], "site")
    common = [site for site in of_sites if (withheld.site, site) in withheld.common]
    names = {site: site for site in common}
    if withheld.site in withheld.people:
        names = {site: f"Site {number}" for number, site in enumerate(common, 1)}
    rows = [replace(row, site=names[site]) for site in common for row in of_sites[site]]
    return rows + [row for row in scores if row.test_size is None]


def sites(context: SectionContext) -> Iterator[Block]:
    board = context.board
    if board.design.kind != "sites" or not context.subject:
        return
    rows = site_scores(context)
    caption = (
        f"Performance of {context.models(context.subject[0])} at each site when it was left out. "
        "Estimates have 95% CIs, and the summary is from a random-effects meta-analysis."
    )
    columns = ranking.site_columns(board)
    yield from context.listing("sites", caption, ranking.side_by_side(rows, "site"), columns)
    main, *others = ranking.interval_metrics(board)
    beside = [metric for metric in _CALIBRATION if metric in values(rows, "metric")]
    drawn = _panel_rows(rows, "site", [main, *(beside or others)[:2]])
    yield from context.picture("sites", caption, intervals.panels, drawn, always=True)
    shown = {row.site for row in rows if row.test_size is not None}
    yield from _not_shown(context, board.design.folds - len(shown), "site")


def _panel_rows(rows: Rows, key: str, metrics: list[str]) -> list[Row]:
    """Return rows for panels, or none when there are more names than a figure can hold."""
    if len(grouped(rows, key)) > MAX_NAMES_DRAWN:
        return []
    return [
        with_columns(row, name=getattr(row, key), panel=wording.metric_heading(metric))
        for metric in metrics
        for row in rows
        if row.metric == metric
    ]
