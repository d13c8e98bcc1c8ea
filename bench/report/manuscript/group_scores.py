"""The reported model's scores in each subgroup, and their table."""

from dataclasses import dataclass

from bench.report import ranking, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Listing
from bench.report.manuscript.subject import Estimate, Subject
from bench.report.naming.grammar import opening, spelled
from bench.report.naming.levels import in_natural_order
from bench.report.naming.models import heading
from bench.report.rows import Columns, Row, Rows, cell, grouped
from bench.report.sections import subgroups
from bench.results.subgroups import count_subgroups, read_subgroup_coverage, read_subgroup_scores

MIN_EVENTS = 5  # With fewer, a group is only in the table, unless far more were predicted.


@dataclass(frozen=True)
class Group:
    """A subgroup or a site, with the reported config's scores there."""

    name: str  # Such as "women" or "the Zurich site".
    scores: dict[str, Estimate]
    rows: int | None = None  # None where it must not be shown.
    events: int | None = None
    has_few_events: bool = False
    defined_by: str = ""  # The name of the column of which it is a level.


def subgroups_of(subject: Subject, context: SectionContext) -> list[Group]:
    """Return the subgroups of one validation that are large enough to be shown."""
    board = context.board
    shown = subgroups.shown_subgroups(board) if count_subgroups(board) else {}
    rows = read_subgroup_scores(board, [subject.study.config], shown) if shown else []
    is_plain_count = not (subject.data.weighted or subject.data.has_horizon)
    has_limits = shown and subject.data.predicts_values
    coverages = read_subgroup_coverage(board, [subject.study.config], shown) if has_limits else []
    scored, groups = grouped([row for row in rows if not row.against], "subgroup"), []
    columns = {name: shown[name].size.source_column for name in shown if name in scored}
    for subgroup in _in_order(columns):
        each, own = shown[subgroup], scored[subgroup]
        name = subject.names.subgroup(each.name, each.size.source_column)
        size, events = (each.size.rows, each.size.events) if each.has_counts else (None, None)
        has_few = subject.data.predicts_risk and each.size.events < MIN_EVENTS
        scores, column = estimates(own), each.size.source_column
        for row in (row for row in coverages if row.subgroup == subgroup):
            scores["coverage"] = Estimate(row.coverage, row.ci_low, row.ci_high)
        if size and events and "oe_ratio" in scores and is_plain_count:
            scores.setdefault("observed_risk", Estimate(events / size, None, None))
        by = subject.names.feature(column) if column else ""
        groups.append(Group(name, scores, size, events, has_few, by))
    return groups


def _in_order(columns: dict[str, str | None]) -> list[str]:
    """Put the subgroups of each column in the order of its levels."""
    return [
        f"{start}{level}"
        for start in dict.fromkeys(f"{column} = " if column else "" for column in columns.values())
        for level in in_natural_order(
            [
                name.removeprefix(start)
                for name, column in columns.items()
                if start == (f"{column} = " if column else "")
            ]
        )
    ]


def estimates(rows: Rows) -> dict[str, Estimate]:
    known = (row for row in rows if row.estimate is not None)
    return {row.metric: Estimate(row.estimate, row.ci_low, row.ci_high) for row in known}


def table(subject: Subject, groups: list[Group], main_metric: str) -> Listing:
    """Return the table of the reported config's performance in each subgroup."""
    wanted = (main_metric, "mean_error", "oe_ratio", "calibration_slope")
    metrics = [m for m in wanted if any(m in group.scores for group in groups)]
    rows = []
    for group in groups:
        row = Row(subgroup=heading(group.name), patients=group.rows, events=group.events)
        for metric in metrics:
            estimate = group.scores.get(metric, (None, None, None))
            names = (metric, f"{metric}_low", f"{metric}_high")
            vars(row).update(zip(names, estimate, strict=True))
        rows.append(row)
    columns: Columns = {
        "Subgroup": cell("subgroup"),
        opening(subject.people): cell("patients", wording.count),
        **({"Events": cell("events", wording.count)} if subject.data.predicts_risk else {}),
        **{f"{opening(subject.metric(m))} (95% CI)": ranking.limits_cell(m) for m in metrics},
    }
    caption = f"Performance of {subject.model} by subgroup{subject.setting()}."
    notes = {
        "oe_ratio": "An O/E ratio above 1 means that risk was underestimated.",
        "mean_error": "Error is the observed minus the predicted value.",
    }
    note = [text for metric, text in notes.items() if metric in metrics]
    if subject.data.has_horizon:
        note.append(f"Events are those{subject.names.within}.")
    if unit := subject.unit("rmse") * subject.data.predicts_values:
        note.append(f"Errors are in {unit}.")
    if hidden := count_subgroups(subject.main.board) - len(rows):
        note.append(f"We omitted {spelled(hidden, 'very small subgroup')}.")
    name = subject.main.file("subgroup-performance")
    return Listing(name, caption, rows, columns, rows, note=" ".join(note))
