"""The reported model in each subgroup and at each site, and where it was miscalibrated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, log
from statistics import NormalDist

from bench.report import wording
from bench.report.document.blocks import Block, Picture, cited, paragraph
from bench.report.manuscript import group_scores, predictors
from bench.report.manuscript.group_scores import Group, estimates, subgroups_of
from bench.report.manuscript.subject import Estimate, Subject, where
from bench.report.naming import numbers
from bench.report.naming.grammar import alternatives, opening, series, spelled
from bench.report.rows import grouped
from bench.report.sections import subgroups

# A smaller miscalibration is not mentioned, however certain it is.
MIN_RATIO = 1.2  # Of observed to expected risk, or of a slope to 1, in either direction.
MIN_ERROR = 0.2  # A continuous outcome's mean error, as a share of the RMSE.
FEW_GROUPS = 4
MAX_NAMED = 3
MAX_AUC_AT_CHANCE = 0.6  # Of an interval that includes 0.5. A wider one shows nothing.
POOR_AUC = 0.65
MIN_COVERAGE = 0.9  # Of 95% prediction intervals.
_NORMAL = NormalDist()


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
        self.subgroups = subgroups_of(subject, subject.main)
        of_sites = (c for c in subject.study.tested if c.board.design.kind == "sites")
        self._at_sites = next(of_sites, None)
        rows = subgroups.site_scores(self._at_sites) if self._at_sites else []
        self._summary = estimates([row for row in rows if row.test_size is None])
        self.sites = [
            Group(site if site.startswith("Site ") else f"the {site} site", estimates(own))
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
    def _at_chance(self) -> list[Group]:
        """Return the subgroups where a model that discriminates overall clearly does not."""
        whole = self.subject.estimate(self.subject.main, "roc_auc")
        return [
            group
            for group in (self.subgroups if whole and whole.excludes(0.5) else [])
            if (auc := group.scores.get("roc_auc")) and not group.has_few_events
            if (auc.low or 0) <= 0.5 and (auc.high or 1) < MAX_AUC_AT_CHANCE
        ]

    def without_discrimination(self) -> str:
        """State the AUC of the subgroups in which there was no discrimination, or return "".

        If there are few subgroups, the others' is stated too.
        """
        if self._at_chance and len(self.subgroups) <= MAX_NAMED:
            return self._range(self.subgroups, "in", "Within subgroups, the", [])
        places = [
            f"{group.name} ({numbers.in_brackets('AUC', *group.scores['roc_auc'])})"
            for group in self._at_chance[:MAX_NAMED]
        ]
        said = f"There was no evidence of discrimination among {alternatives(places)}."
        return self._shortened(said) if places else ""

    def _shortened(self, sentence: str) -> str:
        """Write "those with" for every "patients with" but the first."""
        start, phrase, rest = sentence.partition(f" {self.subject.people} with ")
        return start + phrase + rest.replace(phrase, " those with ") if phrase else sentence

    def poor_discrimination(self, *, with_range: bool = False) -> str:
        """Say in a clause within which subgroups discrimination was poor, or return ""."""
        if not self._at_chance:
            return ""
        aucs = [g.scores["roc_auc"].value for g in self.subgroups if "roc_auc" in g.scores]
        is_all = max(aucs) < POOR_AUC
        by = {group.defined_by: 0 for group in (self.subgroups if is_all else self._at_chance)}
        which = "examined" if "" in by else f"defined by {series(list(by))}"
        said = f"Discrimination was poor within {'the' if is_all else 'some'} subgroups {which}"
        span = " to ".join({numbers.number(end(aucs), 2): 0 for end in (min, max)})
        return f"{said} (AUC {span})" if with_range and is_all else said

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
        is_ratio = metric != "mean_error"
        found = []
        for group, estimate in scored:
            value = estimate.value
            if self._is_large(metric, value) and estimate.excludes(int(is_ratio)):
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
        table = group_scores.table(subject, self.subgroups, self._ranged(self.subgroups))
        said = [self._range(self.subgroups, "in", subject.starting("the"), [table])]
        said += self._calibration(self.subgroups, "in", "subgroup")
        if shares := [
            f"{numbers.percent_with_ci(*group.scores['coverage'])} in {group.name}"
            for group in self.undercovered
        ]:
            said.append(f"The coverage of the prediction intervals was only {series(shares)}.")
        for context in (each for each in subject.study.panels if each is not subject.main):
            faults = self._faults(subgroups_of(subject, context), "in", self._level)
            firm = [fault for fault in faults if fault.is_firm]
            own = self._faults(self.subgroups, "in", self._level)
            if firm and _directions(firm) == _directions(own):
                said.append(f"The same miscalibration was seen {where(context)}.")
            elif firm:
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
        return self._shortened(f"{start} {self.subject.metric(metric)} {values}{cited(shown)}.")

    def _calibration(self, groups: list[Group], preposition: str, noun: str) -> list[str]:
        """Say in which groups the model was miscalibrated, or that it was in none."""
        faults = self._faults(groups, preposition, self._level)
        said = []
        if faults:
            said.append(self.finding([fault for fault in faults if fault.is_firm] or faults[:1]))
            if faults[0].is_firm and groups[1:]:
                count = sum(self._level in group.scores for group in groups)
                ideal = int(self._level == "oe_ratio")
                which = "CIs" if faults[1:] and faults[1].is_firm else "CI"
                said.append(
                    f"After Bonferroni's adjustment for {spelled(count, noun)}, the {which} of the "
                    f"{self.subject.metric(self._level)} still excluded {ideal}."
                )
        slopes = [f for f in self._faults(groups, preposition, "calibration_slope") if f.is_firm]
        for fault in slopes[:1]:
            slope = numbers.in_brackets("calibration slope", *fault.estimate)
            how = "varied too little" if fault.estimate.value > 1 else "were too extreme"
            others = spelled(len(slopes) - 1, f"other {noun}")
            more = (
                f", and the slope also differed from 1 {preposition} {others}" if slopes[1:] else ""
            )
            said.append(f"Predictions {how} {fault.place} ({slope}){more}.")
        scored = [g for g in groups if self._level in g.scores and not g.has_few_events]
        return [self._agreement(scored, preposition, noun)] if scored and not said else said

    def _agreement(self, groups: list[Group], preposition: str, noun: str) -> str:
        """Describe groups that show no fault, apart from one whose estimate says little."""
        subject, level = self.subject, self._level
        unit, start, across = subject.unit(level), f"The {subject.metric(level)}", f"across {noun}s"
        widest = max(groups, key=lambda g: (g.scores[level].high or 0) - (g.scores[level].low or 0))
        value, low, high = widest.scores[level]
        clauses, rest = [], groups
        if any(limit is not None and self._is_large(level, limit) for limit in (low, high)):
            estimate = numbers.in_brackets("", value, low, high, unit)
            clauses.append(f"was imprecisely estimated {preposition} {widest.name} ({estimate})")
            rest, across = (
                [group for group in groups if group is not widest],
                f"{preposition} the other {noun}s",
            )
        if values := [group.scores[level].value for group in rest]:
            digits = numbers.decimals(max(values, key=abs))
            ends = [numbers.with_unit(numbers.number(f(values), digits), unit) for f in (min, max)]
            span = f"was {ends[0]}" if ends[0] == ends[1] else f"ranged from {' to '.join(ends)}"
            clauses.append(f"{span} {across if rest[1:] else f'{preposition} {rest[0].name}'}")
        said = f"{start} {', and '.join(clauses)}."
        own = predictors.in_the_equation(subject)
        is_internal = subject.main.board.design.kind not in ("external", "temporal")
        if is_internal and all(group.defined_by in own for group in groups):
            said += (
                " Because predictors in the model define these subgroups, agreement on average is "
                "expected, and says little about calibration."
            )
        return said

    def _is_large(self, metric: str, value: float) -> bool:
        if metric != "mean_error":
            return not 1 / MIN_RATIO < value < MIN_RATIO
        rmse = self.subject.estimate(self.subject.main, "rmse")
        return abs(value) > MIN_ERROR * (rmse.value if rmse else 0)


def _directions(faults: list[Fault]) -> dict[str, bool]:
    return {fault.place: fault.is_too_low for fault in faults if fault.is_firm}


def _z(estimate: Estimate, null: float, in_logarithms: bool) -> float:
    """Return an estimate's distance from `null` in standard errors, judged by its nearer limit."""
    value, limit = estimate.value, estimate.low if estimate.value > null else estimate.high
    assert limit is not None
    if in_logarithms and min(value, limit) > 0:
        value, limit, null = log(value), log(limit), log(null)
    margin = abs(value - limit)
    return _NORMAL.inv_cdf(1 - numbers.LEVEL / 2) * abs(value - null) / margin if margin else inf
