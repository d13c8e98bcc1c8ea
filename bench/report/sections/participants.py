"""The flow of participants, from each file to the rows that were analysed."""

from collections.abc import Iterator
from functools import partial

from bench.errors import counted
from bench.privacy import MIN_FOR_QUARTILES
from bench.report import wording
from bench.report.document.blocks import Picture
from bench.report.figures.flow import flow
from bench.report.naming.data import DataNames
from bench.report.rows import Row
from bench.report.study import Study
from bench.results.cohorts import Cohort, Cohorts
from bench.results.data import read_files, read_follow_up

MAX_STRATA = 6
_EXCLUSIONS = {
    "outside_cohort": "not eligible",
    "no_outcome": "without an outcome",
    "duplicates": "as duplicates",
}
_FILE, _EXCLUDED, _ANALYSED, _USE = range(4)


def flow_of(study: Study, cohorts: Cohorts) -> Picture:
    caption = "Flow of participants."
    if cohorts.board.data.has_horizon:
        caption += " Median follow-up is the reverse Kaplan–Meier estimate."
    return Picture(study.tested[0].file("flow"), caption, partial(flow, [*_boxes(study, cohorts)]))


def _boxes(study: Study, cohorts: Cohorts) -> Iterator[Row]:
    board, names = cohorts.board, study.tested[0].names
    files = read_files(board)
    for part, cohort in enumerate(cohorts.each):
        box = partial(Row, cohort=cohort.name, is_aside=False)
        for file in files[part : part + 1]:
            yield box(step=_FILE, lines=[f"{counted(file.in_file, 'record')} assessed"])
            reasons = [
                f"Excluded, {why}: {n:,}"
                for key, why in _EXCLUSIONS.items()
                if (n := getattr(file, key))
            ]
            if cohorts.divided_by == "temporal":
                reasons.append(f"{cohorts.each[1].rows:,} formed the later cohort")
            if reasons:
                yield box(step=_EXCLUDED, lines=reasons, is_aside=True)
        name = f"{cohort.name} cohort" if len(cohorts.each) > 1 else "Analysed"
        yield box(
            step=_ANALYSED,
            lines=[f"{name}: {cohorts.size(cohort)}", *_strata(cohorts, cohort, names)],
        )
        yield box(step=_USE, lines=list(_uses(study, cohorts, part)) or ["Not used"])


def _uses(study: Study, cohorts: Cohorts, part: int) -> Iterator[str]:
    """Yield a line of the flow chart for each way in which one cohort was trained or tested on."""
    divided_by = cohorts.divided_by
    for board in (context.board for context in study.tested):
        if board.design.kind == divided_by:
            yield f"{divided_by.title()} validation" if part else "Fitting of the final models"
        elif not part:
            protocol = wording.capital(board.design.protocol)
            yield f"{protocol}, on both cohorts" if divided_by == "temporal" else protocol
        if board.untested and part == (board.design.kind == divided_by):
            yield f"Not tested, as their patients were in the training data: {board.untested:,}"


def _strata(cohorts: Cohorts, cohort: Cohort, names: DataNames) -> list[str]:
    data = cohorts.board.data
    if data.predicts_values or len(cohort.strata) > MAX_STRATA:
        return []
    lines = []
    for name, size in cohort.strata.items():
        is_timed = data.has_horizon and name == data.event
        in_time = f" ({cohort.events:,}{names.within})" if is_timed else ""
        lines.append(f"{names.stratum(name)}: {size:,}{in_time}")
    if median := median_follow_up(cohorts, cohort, names):
        lines.append(f"Median follow-up: {median}")
    return lines


def median_follow_up(cohorts: Cohorts, cohort: Cohort, names: DataNames) -> str:
    """Write a cohort's median follow-up, or return "" if it has none that may be shown."""
    if not cohorts.board.data.has_horizon or cohort.patients < MIN_FOR_QUARTILES:
        return ""
    # The view has a row for each file, so none for the parts of a temporal design.
    whose = {"All": "development"}.get(cohort.name, cohort.name.lower())
    medians = {row.cohort: row.median_follow_up for row in read_follow_up(cohorts.board)}
    return names.duration(median) if (median := medians.get(whose)) else ""
