"""The flow of participants, from each file to the rows that were analysed."""

from collections.abc import Iterator
from functools import partial

from bench.errors import counted
from bench.privacy import FEWEST_FOR_QUARTILES
from bench.report import wording
from bench.report.cohorts import Cohort, Cohorts
from bench.report.document.blocks import Picture
from bench.report.figures.flow import flow
from bench.report.rows import Row, fetch
from bench.report.study import Study

MOST_STRATA = 6
_EXCLUSIONS = {
    "outside_cohort": "not eligible",
    "no_outcome": "without an outcome",
    "duplicates": "as duplicates",
}
_FILE, _EXCLUDED, _ANALYSED, _USE = range(4)


def flow_of(study: Study, cohorts: Cohorts) -> Picture:
    caption = "Flow of participants."
    caption += " Median follow-up is by reverse Kaplan–Meier." * bool(cohorts.board.data.horizons)
    return Picture(study.tested[0].file("flow"), caption, partial(flow, [*_boxes(study, cohorts)]))


def _boxes(study: Study, cohorts: Cohorts) -> Iterator[Row]:
    board = cohorts.board
    query = f"FROM participants WHERE {board.data_condition} ORDER BY external"
    files = fetch(board.connection, query)  # Runs of format 1 have none.
    for part, cohort in enumerate(cohorts.each):
        box = partial(Row, cohort=cohort.name, is_aside=False)
        for file in files[part : part + 1]:
            yield box(step=_FILE, lines=[f"{counted(file.in_file, 'row')} in {file.source}"])
            reasons = [
                f"Excluded, {why}: {n:,}"
                for key, why in _EXCLUSIONS.items()
                if (n := vars(file)[key])
            ]
            if len(files) < len(cohorts.each):
                reasons.append(f"{cohorts.each[1].rows:,} formed the later cohort")
            if reasons:
                yield box(step=_EXCLUDED, lines=reasons, is_aside=True)
        name = f"{cohort.name} cohort" if len(cohorts.each) > 1 else "Analysed"
        yield box(
            step=_ANALYSED, lines=[f"{name}: {cohorts.size(cohort)}", *_strata(cohorts, cohort)]
        )
        tests_second = {"Earlier": "temporal", "Later": "temporal"}.get(cohort.name, "external")
        uses = [
            line
            for each in (context.board for context in study.tested)
            if (each.design.kind == tests_second and len(cohorts.each) > 1) == bool(part)
            for line in (
                "Tested once" if part else wording.capital(each.protocol),
                f"{each.untested:,} not tested, as they had training rows" * bool(each.untested),
            )
        ]
        yield box(step=_USE, lines=list(filter(None, uses)) or ["Used for training"])


def _strata(cohorts: Cohorts, cohort: Cohort) -> list[str]:
    data = cohorts.board.data
    if not data.classes or len(cohort.strata) > MOST_STRATA:
        return []
    lines = [
        f"{size:,} with {cohorts.stratum_name(name)}{f' ({role})' * bool(data.horizons)}"
        for (name, size), role in zip(cohort.strata.items(), wording.STATUSES * 2, strict=False)
    ]
    if data.horizons:
        lines[1] += f", {cohort.events:,} of them by {wording.time(data, data.horizons[0])}"
        # The view has a row for each file, so none for the parts of a temporal design.
        whose = {"All": "development"}.get(cohort.name, cohort.name.lower())
        query = f"FROM follow_up WHERE {cohorts.board.data_condition} AND cohort = '{whose}'"
        for row in fetch(cohorts.board.connection, query):
            if row.median_follow_up and cohort.patients >= FEWEST_FOR_QUARTILES:
                median = wording.time(data, float(f"{row.median_follow_up:.4g}"))
                lines.append(f"Median follow-up: {median}")
    return lines
