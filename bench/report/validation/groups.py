"""The model's performance in subgroups, for a report that leaves the hospital."""

from collections.abc import Iterator

from bench.privacy import MIN_PATIENTS
from bench.report import ranking, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Listing, Paragraph
from bench.report.figures import intervals
from bench.report.naming.grammar import opening, without_article
from bench.report.rows import Columns, Row, cell, grouped, with_columns
from bench.report.sections.subgroups import MAX_NAMES_DRAWN, shown_subgroups
from bench.report.validation.disclosure import hidden_subgroups
from bench.results.subgroups import (
    count_subgroups,
    read_overlaps,
    read_subgroup_scores,
    read_subgroup_sizes,
)

# Not sensitivity and the like, which would give away a subgroup's small counts of errors.
_METRICS = ("roc_auc", "rmse", "mae", "mean_error", "oe_ratio", "calibration_slope", "net_benefit")
_PANELS = 3
_WHY = f"that would reveal a count under {MIN_PATIENTS}"


def subgroups(context: SectionContext, is_first_horizon: bool) -> Iterator[Block]:
    """Yield a table and a forest plot of the subgroups that have enough patients to be shown."""
    board, names = context.board, context.names
    if not count_subgroups(board):
        return
    columns_of = {size.subgroup: size.source_column for size in read_subgroup_sizes(board)}
    hidden = hidden_subgroups(columns_of, read_overlaps(board))
    shown = {k: each for k, each in shown_subgroups(board).items() if k not in hidden.scores}
    scores = read_subgroup_scores(board, context.subject, shown) if shown else []
    by_metric = grouped((row for row in scores if not row.against), "metric")
    if not (metrics := [name for name in _METRICS if name in by_metric] or [*by_metric]):
        yield Paragraph(f"No subgroup is shown for {names.predicted}, as {_WHY}.")
        return
    # The events at a second horizon would give the few that lie between the two.
    has_events = board.data.predicts_risk and is_first_horizon
    long = [
        Row(
            subgroup=opening(without_article(names.subgroup(own.name, own.size.source_column))),
            patients=own.size.rows if has_counts else None,
            events=own.size.events if has_counts and has_events else None,
            **{key: getattr(row, key) for key in ("metric", "estimate", "ci_low", "ci_high")},
        )
        for metric in metrics
        for row in by_metric[metric]
        for own, has_counts in [(shown[row.subgroup], row.subgroup not in hidden.counts)]
    ]
    columns: Columns = {
        "Subgroup": cell("subgroup"),
        f"{board.unit.title()}s": cell("patients", wording.count),
        **({"Events": cell("events", wording.count)} if has_events else {}),
        **{wording.metric_heading(metric): ranking.limits_cell(metric) for metric in metrics},
    }
    notes = [f"Net benefit is at a risk of {row.cutoff:g}." for row in scores if row.cutoff][:1]
    if len(shown) < count_subgroups(board) or hidden.counts:
        notes.append(f"Some subgroups or counts are not shown, as {_WHY}.")
    rows = ranking.side_by_side(long, "subgroup")
    caption = f"Performance in subgroups for {names.predicted}, with 95% CIs."
    yield Listing(context.file("subgroups"), caption, rows, columns, rows, note=" ".join(notes))
    drawn = [
        with_columns(row, name=row.subgroup, panel=wording.metric_heading(row.metric))
        for row in long
        if row.metric in metrics[:_PANELS] and len(rows) <= MAX_NAMES_DRAWN
    ]
    yield from context.picture("subgroups", caption, intervals.panels, drawn)
