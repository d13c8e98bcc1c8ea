"""The order of a report's sections."""

from collections.abc import Iterator

from bench.report.board import StoredBoard
from bench.report.context import Section, SectionContext
from bench.report.document.blocks import Block, Heading, Paragraph, section
from bench.report.rows import Row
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
    ranking,
    resampling,
    sample_size,
    subgroups,
)

OF_A_BOARD: dict[str, Section] = {
    "Leaderboard": ranking.leaderboard,
    "Comparisons": ranking.comparisons,
    "Sites": clinical.sites,
    "Resampling": ranking.resampling,
    "Discrimination and thresholds": clinical.discrimination,
    "Calibration and risk": clinical.risk,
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
OF_A_DATA_SET: tuple[Section, ...] = (cohort.cohort, sample_size.sample_size, cohort.findings)


def outline(run: Row, boards: list[StoredBoard], skipped: list[str]) -> Iterator[Block]:
    yield Heading(1, run.suite)
    if run.description:
        yield Paragraph(" ".join(run.description.split()))
    yield from answer.answer(boards, skipped)
    yield from section(2, "Published figures", claims.claims(boards))
    yield from section(2, "Leak audit", leaks.leak_audit(boards))

    first: dict[str, SectionContext] = {}
    for board in boards:
        context = SectionContext(board, in_full=board.dataset not in first)
        first.setdefault(board.dataset, context)
        yield from section(2, f"Results on {board.name}", _board(context))
    yield from section(2, "Across data sets", across.across_datasets(boards))
    for dataset, context in first.items():
        if not context.board.leaky:
            blocks = (block for write in OF_A_DATA_SET for block in write(context))
            yield from section(2, f"The data: {dataset}", blocks)
    yield from section(2, "Methods", methods.methods(run, boards))


def _board(context: SectionContext) -> Iterator[Block]:
    for title, write in OF_A_BOARD.items():
        if write in OF_A_LEAKY_BOARD or not context.board.leaky:
            yield from section(3, title, write(context))
