"""The manuscript and the supplement of a study, and the order of the supplement's sections."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from bench.report import benchmark, verdict
from bench.report.across.ranking import is_benchmark
from bench.report.context import Section, SectionContext
from bench.report.document.blocks import (
    Block,
    Heading,
    Links,
    Paragraph,
    References,
    paragraph,
    section,
)
from bench.report.manuscript import one, several
from bench.report.manuscript.length import within_limits
from bench.report.sections import (
    across,
    claims,
    clinical,
    cohort,
    equations,
    errors,
    explanations,
    fits,
    leaderboard,
    leaks,
    methods,
    nomogram,
    own_importances,
    points,
    resampling,
    sample_size,
    subgroups,
)
from bench.report.study import Study
from bench.results.board import StoredBoard

OF_A_BOARD: dict[str, Section] = {
    "Leaderboard": leaderboard.leaderboard,
    "Comparisons": leaderboard.comparisons,
    "Sites": subgroups.sites,
    "Resampling": leaderboard.resampling,
    "Discrimination": clinical.discrimination,
    "Calibration": clinical.calibration,
    "Optimism and stability": resampling.bootstrap,
    "Learning curves": resampling.learning_curves,
    "Subgroups": subgroups.subgroups,
    "Errors": errors.errors,
    "Tuning and other decisions": fits.decisions,
    "Equations": equations.equations,
    "Nomogram": nomogram.nomogram,
    "Points scores": points.cards,
    "The model's own importances": own_importances.own_importances,
    "Explanations": explanations.explanations,
    "Failed and skipped configs": fits.failures,
    "Time": fits.timings,
}
# A leaky board only measures the leak, so it gets no section about patients.
OF_A_LEAKY_BOARD = (leaderboard.leaderboard, fits.failures)
OF_A_DATA_SET: tuple[Section, ...] = (clinical.follow_up, sample_size.sample_size, cohort.findings)


class Outline:
    """The blocks of a study's manuscript, and then of its supplement."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._moved: list[Block] = []  # What the manuscript has no room for.

    @cached_property
    def _tables(self) -> dict[str, cohort.TableOne]:
        return {
            name: cohort.TableOne(contexts[0], self.study.cohorts[name])
            for name, contexts in self.study.datasets.items()
        }

    def short(self) -> Iterator[Block]:
        study = self.study
        if study.deciding:
            blocks = one.manuscript(study, self._tables[study.deciding.board.dataset])
        else:
            blocks = several.Comparison(study).blocks()
        kept, self._moved = within_limits(blocks)
        yield from (*kept, Heading(2, "References"), References())

    def supplement(self) -> Iterator[Block]:
        study = self.study
        yield Heading(1, f"Supplement: {study.run.suite}")
        yield Links({"README.md": "The report"})
        yield from section(2, "Further details of the manuscript", self._moved)
        yield from benchmark.supplement(study) if is_benchmark(study.boards) else self._in_full()
        yield from (Heading(2, "References"), References())

    def _in_full(self) -> Iterator[Block]:
        study = self.study
        yield from section(2, "Published figures", claims.claims(study.boards))
        yield from section(2, "Leak audit", leaks.leak_audit(study.boards))
        for context in study.contexts:
            yield from section(2, f"Results on {context.board.name}", _board(context))
        yield from section(2, "Across data sets", across.in_detail(study.boards))
        for name, table in self._tables.items():
            rest = (block for write in OF_A_DATA_SET for block in write(table.context))
            yield from section(2, f"The data: {name}", chain(table.blocks(), rest))
        yield from section(2, "Methods in detail", methods.in_detail(study))


def _finding(board: StoredBoard) -> Paragraph:
    if not (winner := board.winner):
        return paragraph(f"{board.title}.", "No config could be ranked.")
    if board.leaky:
        return paragraph(f"{board.title}.", verdict.best(winner), verdict.leak_warning(board))
    return paragraph(
        f"{board.title}.",
        verdict.best(winner),
        verdict.correction(winner),
        verdict.against_primary(board),
        verdict.tie_break(board),
        verdict.ties(board),
        verdict.baseline(winner),
        verdict.isotonic_ties(board),
    )


def _board(context: SectionContext) -> Iterator[Block]:
    yield _finding(context.board)
    for title, write in OF_A_BOARD.items():
        if write in OF_A_LEAKY_BOARD or not context.board.leaky:
            yield from section(3, title, write(context))
