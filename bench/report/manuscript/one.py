"""The manuscript on one data set, in a journal's order."""

from collections.abc import Iterator

from bench.report.characteristics import Line
from bench.report.document.blocks import Block, Detail, Heading, cited, paragraph, section
from bench.report.manuscript import (
    abstract,
    benefit,
    comparison,
    limitations,
    performance,
    predictors,
)
from bench.report.manuscript.groups import Groups
from bench.report.manuscript.methods import methods
from bench.report.manuscript.subject import Subject
from bench.report.naming import numbers
from bench.report.naming.grammar import opening
from bench.report.sections import claims, leaks, participants, points
from bench.report.sections.cohort import TableOne
from bench.report.study import Study
from bench.results.data import read_files, read_follow_up


def manuscript(study: Study, table_one: TableOne) -> Iterator[Block]:
    subject = Subject(study)
    tests, groups = comparison.differences(subject), Groups(subject)
    yield from abstract.front(subject, tests, groups)
    yield from section(2, "Methods", methods(subject, tests, groups))
    yield Heading(2, "Results")
    results = {
        "Participants" if study.is_clinical else "Data": _participants(subject, table_one),
        "Model performance": performance.section(subject),
        "Comparison of models": comparison.section(subject, tests),
        "Net benefit": benefit.section(subject),
        "Risk groups": benefit.risk_groups(subject),
        "Subgroups": groups.of_subgroups(),
        "Sites": groups.of_sites(),
        "Predictors": predictors.section(subject),
        "Points score": points.card(subject.main),
        "Published figures": claims.summary(study.boards),
        "Effect of data leakage": leaks.summary(study.boards),
    }
    for title, blocks in results.items():
        yield from section(3, title, blocks)
    yield from section(2, "Limitations", limitations.section(subject, groups))


def _participants(subject: Subject, table_one: TableOne) -> Iterator[Block]:
    cohorts, table = subject.cohorts, table_one.main
    flow: list[Block] = (
        [participants.flow_of(subject.study, cohorts)] if subject.is_clinical else []
    )
    total = sum(cohort.rows for cohort in cohorts.each)
    sizes = [
        subject.size(cohort) + (f" in {subject.cohort_name(cohort)}" if cohorts.each[1:] else "")
        for cohort in cohorts.each
    ]
    excluded = sum(file.in_file for file in read_files(subject.main.board)) - total
    start = f"After {excluded:,} exclusions, we" if excluded > 1 else "We"
    yield paragraph(
        f"{start} included {' and '.join(sizes)}{cited([*flow, table])}.",
        *_demographics(subject, table_one),
        *_follow_up(subject),
        abstract.events(subject),
        *_observed_risks(subject),
        *_spread(subject, table_one),
    )
    yield from (*flow, table)


def _demographics(subject: Subject, table_one: TableOne) -> Iterator[str]:
    """State the first cohort's median age and share of women, where features hold them."""
    names, said = subject.names, {}
    for feature, (line, *others) in table_one.lines.items():
        if not feature:
            continue
        if names.feature(feature) == "age" and (age := _quartiles(line, names.unit(feature))):
            said["age"] = f"the median age was {age}"
        for each in (line, *others):
            sex = each.level and names.sex(feature, each.level)
            if sex and (share := each.cells[0, None].share) is not None:
                said.setdefault("sex", f"{numbers.percent(share)} were {sex}")
    if "age" in said:
        clause = " and ".join(said[key] for key in sorted(said))
        yield Detail(opening(f"{_in_first(subject).strip()}, {clause}.".removeprefix(", ")))


def _in_first(subject: Subject) -> str:
    first, *others = subject.cohorts.each
    return f" in {subject.cohort_name(first)}" if others else ""


def _quartiles(line: Line, unit: str) -> str:
    cell = line.cells[0, None]
    if cell.median is None or cell.q1 is None or cell.q3 is None:
        return ""
    low, middle, high = map(numbers.observed, (cell.q1, cell.median, cell.q3))
    return f"{numbers.with_unit(middle, unit)} (interquartile range {low} to {high})"


def _observed_risks(subject: Subject) -> Iterator[str]:
    """State each file's risk by the horizon, which allows for censoring."""
    rows = read_follow_up(subject.main.board) if subject.data.has_horizon else []
    risks = [numbers.percent(row.observed, 1) for row in rows if row.observed is not None]
    if risks and len(risks) == len(subject.cohorts.each):
        at = subject.names.time(subject.data.horizons[0])
        respectively = ", respectively" if risks[1:] else ""
        yield f"The cumulative incidence at {at} was {' and '.join(risks)}{respectively}."


def _follow_up(subject: Subject) -> Iterator[str]:
    cohorts = subject.cohorts
    medians = [participants.median_follow_up(cohorts, each, subject.names) for each in cohorts.each]
    if all(medians):
        if medians[1:]:
            pairs = zip(medians, cohorts.each, strict=True)
            medians = [f"{median} in {subject.cohort_name(each)}" for median, each in pairs]
        yield f"Median follow-up was {' and '.join(medians)}."


def _spread(subject: Subject, table_one: TableOne) -> Iterator[str]:
    """Describe a continuous outcome by its quartiles, and three or more classes by their sizes."""
    data, names, first = subject.data, subject.names, subject.cohorts.each[0]
    place = _in_first(subject)
    if data.predicts_values:
        line, unit = table_one.lines[None][0], names.unit(data.target)
        cell = line.cells[0, None]
        if value := _quartiles(line, unit):
            if cell.mean is not None and cell.sd is not None:
                mean = numbers.with_unit(numbers.observed(cell.mean), unit)
                value += f", and the mean {mean} (standard deviation {numbers.observed(cell.sd)})"
            yield f"The median {names.outcome.removeprefix('the ')}{place} was {value}."
    elif not data.predicts_risk:
        sizes = sorted(first.strata.values())
        yield Detail(opening(f"class sizes{place} ranged from {sizes[0]:,} to {sizes[-1]:,}."))
