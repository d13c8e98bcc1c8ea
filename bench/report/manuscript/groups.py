"""The reported model in each subgroup and at each site, and where it was miscalibrated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, log
from statistics import NormalDist

from bench.report import ranking, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Listing, Picture, cited, paragraph
from bench.report.manuscript.subject import Estimate, Subject, where
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series, spelled
from bench.report.naming.models import heading
from bench.report.rows import Columns, Row, Rows, cell, grouped
from bench.report.sections import subgroups
from bench.results.subgroups import count_subgroups, read_subgroup_coverage, read_subgroup_scores

# A smaller miscalibration is not mentioned, however certain it is.
MIN_RATIO = 1.2  # Of observed to expected risk, or of a slope to 1, in either direction.
MIN_ERROR = 0.2  # A continuous outcome's mean error, as a share of the RMSE.
MIN_EVENTS = 5  # With fewer, a group is only in the table, unless far more were predicted.
FEW_GROUPS = 4
MAX_NAMED = 3
MAX_AUC_AT_CHANCE = 0.6  # Of an interval that includes 0.5. A wider one shows nothing.
MIN_COVERAGE = 0.9  # Of 95% prediction intervals.
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Group:
    """A subgroup or a site, with the reported config's scores there."""

    name: str  # Such as "women" or "the Zurich site".
    scores: dict[str, Estimate]
    rows: int | None = None  # None where it must not be shown.
    events: int | None = None
    has_few_events: bool = False
    defined_by: str = ""  # The name of the column of which it is a level.


@dataclass(frozen=True)
class Fault:
    """A group whose calibration is far off, with an interval that excludes the ideal value."""

    place: str  # Such as "in women".
    metric: str
    estimate: Estimate
    is_firm: bool  # Whether it is significant after Bonferroni's adjustment for all the groups.
    observed: float | None = None  # The group's risk, where it may be shown.

    @property
    def is_too_low(self) -> bool:
        return self.estimate.value > (0 if self.metric == "mean_error" else 1)


class Groups:
    """The subgroups in each validation that the manuscript shows, and the sites."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.subgroups = _subgroups(subject, subject.main)
        of_sites = (c for c in subject.study.tested if c.board.design.kind == "sites")
        self._at_sites = next(of_sites, None)
        rows = subgroups.site_scores(self._at_sites) if self._at_sites else []
        self._summary = _estimates([row for row in rows if row.test_size is None])
        self.sites = [
            Group(site if site.startswith("Site ") else f"the {site} site", _estimates(own))
            for site, own in grouped([row for row in rows if row.test_size], "site").items()
        ]
        self._level = "mean_error" if subject.data.predicts_values else "oe_ratio"

    @cached_property
    def faults(self) -> list[Fault]:
        """Return the groups that the abstract names, as predictions there were too high or too low.

        A fault that is not firm counts only if there is no other, and the groups are few. Nor does
        a group count that merely shares a fault of the whole cohort.
        """
        whole = self.subject.estimate(self.subject.main, self._level)
        shared = whole.value if whole and whole.excludes(int(self._level == "oe_ratio")) else None
        found = [
            fault
            for groups, preposition in ((self.subgroups, "in"), (self.sites, "at"))
            for fault in self._faults(groups, preposition, self._level)
            if fault.is_firm or len(groups) <= FEW_GROUPS
            if shared is None or fault.estimate.excludes(shared)
        ]
        return [fault for fault in found if fault.is_firm] or found[:1]

    @cached_property
    def at_chance(self) -> list[str]:
        """Return the subgroups where a model that discriminates overall clearly does not."""
        whole = self.subject.estimate(self.subject.main, "roc_auc")
        return [
            f"in {group.name}"
            for group in (self.subgroups if whole and whole.excludes(0.5) else [])
            if (auc := group.scores.get("roc_auc")) and not group.has_few_events
            if (auc.low or 0) <= 0.5 and (auc.high or 1) < MAX_AUC_AT_CHANCE
        ]

    def without_discrimination(self) -> str:
        said = f"Discrimination was no better than chance {series(self.at_chance)}."
        return said if self.at_chance else ""

    @cached_property
    def undercovered(self) -> list[Group]:
        """Return the subgroups whose prediction intervals clearly hold too few values."""
        return [
            group
            for group in self.subgroups
            if "coverage" in group.scores and (group.scores["coverage"].high or 1) < MIN_COVERAGE
        ]

    def finding(self, faults: list[Fault]) -> str:
        """State some faults in a sentence, with their sizes."""
        doubt = ", although this was not significant after adjustment for multiple comparisons"
        return f"The model {self.stated(faults)}{'' if faults[0].is_firm else doubt}."

    def _faults(self, groups: list[Group], preposition: str, metric: str) -> list[Fault]:
        scored = [(group, group.scores[metric]) for group in groups if metric in group.scores]
        rmse = self.subject.estimate(self.subject.main, "rmse")
        is_ratio = metric != "mean_error"
        found = []
        for group, estimate in scored:
            value = estimate.value
            if is_ratio:
                is_large = not 1 / MIN_RATIO < value < MIN_RATIO
            else:
                is_large = abs(value) > MIN_ERROR * (rmse.value if rmse else 0)
            if is_large and estimate.excludes(int(is_ratio)):
                z = _z(estimate, int(is_ratio), metric == "oe_ratio")
                is_firm = 2 * _NORMAL.cdf(-z) * len(scored) < numbers.LEVEL
                risk = group.scores.get("observed_risk") if group.events else None
                place = f"{preposition} {group.name}"
                fault = Fault(place, metric, estimate, is_firm, risk.value if risk else None)
                if not group.has_few_events or (is_firm and metric == "oe_ratio" and value < 1):
                    found.append((z, fault))
        return [fault for _, fault in sorted(found, key=lambda each: -each[0])]

    def stated(self, faults: list[Fault], *, briefly: bool = False) -> str:
        """Say where the model was off, as in "underestimated the risk in women by 45% (…)"."""
        what = self.subject.names.outcome if self.subject.data.predicts_values else "the risk"
        clauses = []
        for is_too_low, own in grouped(faults[:MAX_NAMED], "is_too_low").items():
            places = [fault.place if briefly else self._sized(fault) for fault in own]
            clauses.append(f"{'under' if is_too_low else 'over'}estimated {what} {series(places)}")
            what = "it"
        if more := len(faults[MAX_NAMED:]):
            clauses.append(f"showed miscalibration in {spelled(more, 'further group')}")
        hedge = "may have " if briefly and faults and not faults[0].is_firm else ""
        return hedge + (", and " if len(faults) > 2 or not briefly else " and ").join(clauses)

    def _sized(self, fault: Fault) -> str:
        value, low, high = fault.estimate
        if fault.metric == "mean_error":
            size, interval = numbers.difference(value, low, high, self.subject.unit(fault.metric))
            return f"{fault.place} by {size.rpartition(' ')[0]} on average ({interval})"
        by = f" by {wording.count(100 * abs(1 - 1 / value))}%" if value > 0 else ""
        details = numbers.in_brackets("O/E ratio", value, low, high)
        if fault.observed and value > 0:
            predicted, observed = (numbers.percent(fault.observed / x, 1) for x in (value, 1))
            details = f"{predicted} predicted vs {observed} observed; {details}"
        return f"{fault.place}{by} ({details})"

    def of_subgroups(self) -> Iterator[Block]:
        """Yield the findings in subgroups, with their table."""
        subject = self.subject
        if not self.subgroups:
            return
        table = self._table()
        said = [self._range(self.subgroups, "in", subject.starting("the"), [table])]
        said += self._calibration(self.subgroups, "in", "subgroup")
        if shares := [
            f"{numbers.percent_with_ci(*group.scores['coverage'])} in {group.name}"
            for group in self.undercovered
        ]:
            said.append(f"The coverage of the prediction intervals was only {series(shares)}.")
        for context in (each for each in subject.study.panels if each is not subject.main):
            faults = self._faults(_subgroups(subject, context), "in", self._level)
            if firm := [fault for fault in faults if fault.is_firm]:
                said.append(f"{opening(where(context))}, the model {self.stated(firm)}.")
        yield from (paragraph(*said), table)

    def of_sites(self) -> Iterator[Block]:
        """Yield the findings at the sites that were left out in turn, with their figure."""
        if not self._at_sites or not self.sites:
            return
        blocks = subgroups.sites(replace(self._at_sites, reported=(self.subject.study.config,)))
        shown: list[Block] = [block for block in blocks if isinstance(block, Picture)]
        metric, summary = self._ranged(self.sites), ""
        if pooled := self._summary.get(metric):
            value = numbers.with_ci(*pooled, self.subject.unit(metric))
            summary = f"The random-effects summary was {value}."
        first = self._range(self.sites, "at", "When each site was left out in turn, the", shown)
        yield paragraph(first, summary, *self._calibration(self.sites, "at", "site"))
        yield from shown

    def _ranged(self, groups: list[Group]) -> str:
        """Return the metric whose range over the groups is stated."""
        wanted = (self.subject.main.board.metric, "roc_auc", "rmse", "accuracy")
        return next((m for m in wanted if any(m in group.scores for group in groups)), "")

    def _range(self, groups: list[Group], preposition: str, start: str, shown: list[Block]) -> str:
        groups = [group for group in groups if not group.has_few_events]
        if not (metric := self._ranged(groups)):
            return f"The groups were too small to estimate performance{cited(shown)}."
        scored = sorted(
            (g for g in groups if metric in g.scores), key=lambda g: g.scores[metric][0]
        )
        is_range = len(scored) > MAX_NAMED
        ends = [
            f"{numbers.with_ci(*group.scores[metric], self.subject.unit(metric))} "
            f"{preposition} {group.name}"
            for group in ([scored[0], scored[-1]] if is_range else scored)
        ]
        values = f"ranged from {' to '.join(ends)}" if is_range else f"was {series(ends)}"
        return f"{start} {self.subject.metric(metric)} {values}{cited(shown)}."

    def _calibration(self, groups: list[Group], preposition: str, noun: str) -> list[str]:
        """Say in which groups the model was miscalibrated, or that it was in none."""
        faults = self._faults(groups, preposition, self._level)
        said = []
        if faults:
            said.append(self.finding([fault for fault in faults if fault.is_firm] or faults[:1]))
        slopes = [f for f in self._faults(groups, preposition, "calibration_slope") if f.is_firm]
        for fault in slopes[:1]:
            slope = numbers.in_brackets("calibration slope", *fault.estimate)
            how = "varied too little" if fault.estimate.value > 1 else "were too extreme"
            others = spelled(len(slopes) - 1, f"other {noun}")
            more = (
                f", and the slope also differed from 1 {preposition} {others}" if slopes[1:] else ""
            )
            said.append(f"Predictions {how} {fault.place} ({slope}){more}.")
        if not said and any(self._level in group.scores for group in groups):
            said.append(f"We found no clear evidence of miscalibration {preposition} any {noun}.")
        return said

    def _table(self) -> Listing:
        subject = self.subject
        wanted = (self._ranged(self.subgroups), "mean_error", "oe_ratio", "calibration_slope")
        metrics = [m for m in wanted if any(m in group.scores for group in self.subgroups)]
        rows = []
        for group in self.subgroups:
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
        if hidden := count_subgroups(subject.main.board) - len(rows):
            note.append(f"We omitted {spelled(hidden, 'very small subgroup')}.")
        name = subject.main.file("subgroup-performance")
        return Listing(name, caption, rows, columns, rows, note=" ".join(note))


def _subgroups(subject: Subject, context: SectionContext) -> list[Group]:
    board = context.board
    shown = subgroups.shown_subgroups(board) if count_subgroups(board) else {}
    rows = read_subgroup_scores(board, [subject.study.config], shown) if shown else []
    has_limits = shown and subject.data.predicts_values
    coverages = read_subgroup_coverage(board, [subject.study.config], shown) if has_limits else []
    groups = []
    for subgroup, own in grouped([row for row in rows if not row.against], "subgroup").items():
        each = shown[subgroup]
        name = subject.names.subgroup(each.name, each.size.source_column)
        size, events = (each.size.rows, each.size.events) if each.has_counts else (None, None)
        has_few = subject.data.predicts_risk and each.size.events < MIN_EVENTS
        scores, column = _estimates(own), each.size.source_column
        for row in (row for row in coverages if row.subgroup == subgroup):
            scores["coverage"] = Estimate(row.coverage, row.ci_low, row.ci_high)
        by = subject.names.feature(column) if column else ""
        groups.append(Group(name, scores, size, events, has_few, by))
    return groups


def _estimates(rows: Rows) -> dict[str, Estimate]:
    known = (row for row in rows if row.estimate is not None)
    return {row.metric: Estimate(row.estimate, row.ci_low, row.ci_high) for row in known}


def _z(estimate: Estimate, null: float, in_logarithms: bool) -> float:
    """Return an estimate's distance from `null` in standard errors, judged by its nearer limit."""
    value, limit = estimate.value, estimate.low if estimate.value > null else estimate.high
    assert limit is not None
    if in_logarithms and min(value, limit) > 0:
        value, limit, null = log(value), log(limit), log(null)
    margin = abs(value - limit)
    return _NORMAL.inv_cdf(1 - numbers.LEVEL / 2) * abs(value - null) / margin if margin else inf
