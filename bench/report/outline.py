"""The order of the sections, in the short report and in its supplement."""

from collections.abc import Iterator
from itertools import chain

from bench.report.context import Section, SectionContext
from bench.report.document.blocks import (
    Block,
    Captioned,
    Heading,
    Links,
    Paragraph,
    References,
    section,
)
from bench.report.sections import (
    across,
    answer,
    claims,
    clinical,
    cohort,
    equations,
    errors,
    explanations,
    fits,
    leaks,
    methods,
    own_importances,
    participants,
    performance,
    ranking,
    resampling,
    results,
    sample_size,
    subgroups,
)
from bench.report.study import Study

OF_A_BOARD: dict[str, Section] = {
    "Leaderboard": ranking.leaderboard,
    "Comparisons": ranking.comparisons,
    "Sites": clinical.sites,
    "Resampling": ranking.resampling,
    "Discrimination": clinical.discrimination,
    "Calibration": clinical.risk,
    "Optimism and stability": resampling.bootstrap,
    "Learning curves": resampling.learning_curves,
    "Subgroups": subgroups.subgroups,
    "Errors": errors.errors,
    "Tuning and other decisions": fits.decisions,
    "Equations": equations.equations,
    "The model's own importances": own_importances.own_importances,
    "Explanations": explanations.explanations,
    "Failed and skipped configs": fits.failures,
    "Time": fits.timings,
}
# A leaky board is there to measure the leak. It says nothing about patients.
OF_A_LEAKY_BOARD = (ranking.leaderboard, fits.failures)
OF_A_DATA_SET: tuple[Section, ...] = (clinical.follow_up, sample_size.sample_size, cohort.findings)
FILES = {
    "supplement.md": "Supplement",
    "supplement.html": "Supplement with sortable tables",
    "manuscript.docx": "This report in Word",
    "tripod-ai.md": "TRIPOD+AI checklist",
}


class Outline:
    """A study's short report and its supplement. What the first shows, the second leaves out."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._tables = {
            name: cohort.TableOne(contexts[0], study.cohorts[name])
            for name, contexts in study.datasets.items()
        }

    def short(self) -> Iterator[Block]:
        study, shown = self.study, set()
        yield Heading(1, study.run.suite)
        if study.run.description:
            yield Paragraph(" ".join(study.run.description.split()))
        for block in chain(
            self._of_one() if study.deciding else self._of_several(),
            section(2, "Published figures", claims.summary(study.boards)),
            section(2, "Leak audit", leaks.summary(study.boards)),
        ):
            shown |= {block.name.split("--")[-1]} if isinstance(block, Captioned) else set()
            yield block
        yield from section(2, "Methods", methods.methods(study, shown))
        yield from (Heading(2, "References"), References(), Links(FILES))

    def _of_one(self) -> Iterator[Block]:
        study, (table,) = self.study, self._tables.values()
        yield from answer.of_one(study, table.cohorts)
        yield Heading(2, "Participants")
        yield from (participants.flow_of(study, table.cohorts), table.main)
        yield Heading(2, "Performance")
        yield from results.performance(study)
        yield from results.rivals(study)
        yield from performance.main_figures(study.panels)
        yield from results.sites(study)
        yield from section(2, "The model", results.model(study))

    def _of_several(self) -> Iterator[Block]:
        study = self.study
        yield from answer.findings_on(study.boards)
        yield from across.across_datasets(study.boards)
        yield from answer.doubts(study)
        yield from section(2, "Each data set", results.winners(study))

    def supplement(self) -> Iterator[Block]:
        study = self.study
        yield Heading(1, f"Supplement: {study.run.suite}")
        yield Links({"README.md": "The report"})
        yield from section(2, "Published figures", claims.claims(study.boards))
        yield from section(2, "Leak audit", leaks.leak_audit(study.boards))
        for context in study.contexts:
            yield from section(2, f"Results on {context.board.name}", _board(context))
        yield from section(2, "Across data sets", across.by_step(study.boards))
        for name, table in self._tables.items():
            rest = (block for write in OF_A_DATA_SET for block in write(table.context))
            yield from section(2, f"The data: {name}", chain(table.blocks(), rest))
        yield from section(2, "Methods in detail", methods.in_detail(study))
        yield from (Heading(2, "References"), References())


def _board(context: SectionContext) -> Iterator[Block]:
    yield answer.finding(context.board)
    for title, write in OF_A_BOARD.items():
        if write in OF_A_LEAKY_BOARD or not context.board.leaky:
            yield from section(3, title, write(context))
