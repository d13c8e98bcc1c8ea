"""What the decision curve means, and how the risk groups fared."""

from collections.abc import Iterator
from itertools import groupby

from bench.privacy import MIN_PATIENTS
from bench.report import wording
from bench.report.document.blocks import Block, Detail, cited, paragraph
from bench.report.manuscript.groups import MIN_RATIO
from bench.report.manuscript.subject import Estimate, Subject
from bench.report.naming import numbers
from bench.report.naming.grammar import series
from bench.report.rows import Rows
from bench.report.sections import performance as figures
from bench.results.clinical import RiskGroup, read_risk_groups
from bench.results.methods import has_own_risk_groups

MIN_THRESHOLDS = 3  # A gain at fewer neighbouring thresholds is taken for noise.


def section(subject: Subject) -> Iterator[Block]:
    if not subject.data.predicts_risk:
        return
    panels, config = subject.study.panels, subject.study.config
    rows, gains = figures.net_benefits(panels)
    curve, gain = (
        [row for row in each if (row.panel, row.config) == (subject.main.title, config)]
        for each in (rows, gains)
    )
    shown = figures.decision_curves(panels, rows, gains)
    said = [_range(subject, curve, shown), *_example(subject, curve, gain)] if curve else []
    yield from [paragraph(*said), *shown]


def risk_groups(subject: Subject) -> Iterator[Block]:
    if subject.data.has_horizon and (shown := figures.incidence(subject.study.panels)):
        yield from [paragraph(_risk_groups(subject, shown)), *shown]


def _range(subject: Subject, curve: Rows, shown: list[Block]) -> str:
    """State the longest range of thresholds in which the model beats treating all and none."""
    runs = groupby(curve, lambda row: row.net_benefit > max(row.treat_all, 0) + 1e-9)
    longest = max((list(rows) for is_ahead, rows in runs if is_ahead), key=len, default=[])
    start = subject.starting(f"decisions based on {subject.model} had")
    rivals = f"treating all {subject.main.board.person}s or none"
    if len(longest) < MIN_THRESHOLDS:
        return f"{start} no consistently higher net benefit than {rivals}{cited(shown)}."
    low, high = (numbers.percent(row.cutoff) for row in (longest[0], longest[-1]))
    return (
        f"{start} a higher estimated net benefit than {rivals} at risk thresholds from {low} to "
        f"{high}{cited(shown)}."
    )


def _example(subject: Subject, curve: Rows, gains: Rows) -> Iterator[str]:
    """Put the net benefit at one threshold into numbers of patients.

    That is the middle of the suite's thresholds, or else the overall risk, so it is not chosen for
    its result.
    """
    declared, first = subject.study.run.thresholds, curve[0]
    overall = first.treat_all * (1 - first.cutoff) + first.cutoff
    wanted = sum(declared) / 2 if declared else overall
    row = min(curve, key=lambda row: abs(row.cutoff - wanted))
    which = "" if declared else ", close to the overall risk"
    said = (
        f"At a threshold of {numbers.percent(row.cutoff)}{which}, the net benefit was "
        f"{numbers.with_ci(row.net_benefit, row.ci_low, row.ci_high, digits=3)}"
    )
    if declared and row.treat_all > 0:
        said += f", compared with {numbers.number(row.treat_all, 3)} for treating all"
    if (found := round(1000 * row.net_benefit)) > 1:
        said += f", equivalent to a net {found} true positives per 1,000 {subject.people}"
    yield f"{said}."
    for gain in (each for each in gains if each.cutoff == row.cutoff):
        size, interval = numbers.difference(gain.gain, gain.ci_low, gain.ci_high)
        limits = f" ({interval})" if interval else ""
        score = subject.name(gain.score)
        yield f"At that threshold, net benefit was {size} than with {score}{limits}."


def _risk_groups(subject: Subject, shown: list[Block]) -> str:
    """State the observed risk in each risk group."""
    rows = read_risk_groups(subject.main.board, [subject.study.config])
    risks = [
        f"{numbers.percent_with_ci(row.observed, row.ci_low, row.ci_high, 1)} in the "
        f"{wording.risk_group(row.risk_group)}-risk group"
        for row in rows
        if row.observed is not None
    ]
    if len(risks) < 2 or any(row.patients < MIN_PATIENTS for row in rows):
        return Detail(f"We also estimated cumulative incidence by risk group{cited(shown)}.")
    risk = subject.names.predicted.replace("the ", "the observed ", 1)
    if not has_own_risk_groups(subject.main.board):
        risk = f"with groups formed at the cohort's own tertiles of predicted risk, {risk}"
    said = subject.starting(f"{risk} was {series(risks)}{cited(shown)}.")
    return " ".join([said, *filter(None, map(_misjudged, rows))])


def _misjudged(row: RiskGroup) -> str:
    """Say that a risk group's predicted risk was clearly off, or return ""."""
    predicted = row.mean_probability
    if not row.observed or 1 / MIN_RATIO < predicted / row.observed < MIN_RATIO:
        return ""
    if not Estimate(row.observed, row.ci_low, row.ci_high).excludes(predicted):
        return ""
    return (
        f"The model {'over' if predicted > row.observed else 'under'}estimated the risk in the "
        f"{wording.risk_group(row.risk_group)}-risk group "
        f"({numbers.percent(predicted, 1)} predicted vs "
        f"{numbers.percent(row.observed, 1)} observed)."
    )
