"""The order of the sections, in the short report and in its supplement."""

from collections.abc import Iterable, Iterator
from itertools import chain

from bench.report.context import Section, SectionContext, subject_of
from bench.report.document.blocks import (
    CITATION,
    Block,
    Bullets,
    Captioned,
    Heading,
    Links,
    Paragraph,
    References,
    section,
)
from bench.report.document.text import listed
from bench.report.literature import without_titles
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
    leaderboard,
    leaks,
    methods,
    nomogram,
    own_importances,
    participants,
    performance,
    points,
    resampling,
    results,
    sample_size,
    subgroups,
)
from bench.report.study import Study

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
MAX_WORDS = 1480  # Beyond these and some markup, the references lose their titles.
# Not links, as a report is often shared without these files.
FILES = "The supplement is in supplement.md, and the TRIPOD+AI checklist in tripod-ai.md."
# What the short report's tables and figures are about. Any other is one of importances.
SUBJECTS = {
    "flow": "the flow of participants", "cohort": "their characteristics",
    "table-1": "their characteristics", "performance": "the config's performance",
    "rivals": "that of the others", "roc": "discrimination", "calibration": "calibration",
    "decision-curves": "net benefit", "incidence": "risk groups", "sites": "each site",
    "observed": "observed against predicted values", "residuals": "residuals",
    "model": "the coefficients", "splines": "the splines", "claims": "each claim",
    "leak-audit": "the effect of the leak", "winners": "each winner",
}  # fmt: skip


class Outline:
    """The blocks of a study's short report, and of its supplement."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._tables = {
            name: cohort.TableOne(contexts[0], study.cohorts[name])
            for name, contexts in study.datasets.items()
        }

    def short(self) -> Iterator[Block]:
        study = self.study
        blocks: list[Block] = []
        about = " ".join((study.run.description or "").split())
        title: list[Block] = [Heading(1, study.run.suite)]
        if about:
            title.append(Paragraph(about))
        for block in chain(
            title,
            self._of_one() if study.deciding else self._of_several(),
            _introduced("Published figures", claims.summary(study.boards)),
            _introduced("Leak audit", leaks.summary(study.boards)),
        ):
            blocks.append(block)
            yield block
        shown = {subject_of(block) for block in blocks if isinstance(block, Captioned)}
        texts = list(methods.methods(study, shown))
        texts.append(
            Paragraph(FILES if study.is_clinical else "The supplement is in supplement.md.")
        )
        if sum(map(_words, [*blocks, *texts])) > MAX_WORDS:
            texts = [Paragraph(without_titles(each.text)) for each in texts]
        yield from (*section(2, "Methods", texts), Heading(2, "References"), References())

    def _of_one(self) -> Iterator[Block]:
        study, (table,) = self.study, self._tables.values()
        yield from answer.of_one(study, table.cohorts)
        if study.is_clinical:
            flow = participants.flow_of(study, table.cohorts)
            yield from _introduced("Participants", [flow, table.main])
        else:
            opening = Paragraph(f"{table.main.ref} describes the rows.")
            yield from section(2, "The data", [opening, table.main])
        yield from _introduced(
            "Performance",
            results.performance(study),
            results.rivals(study),
            performance.main_figures(study.panels),
            results.sites(study),
        )
        yield from _introduced("The model", results.model(study))

    def _of_several(self) -> Iterator[Block]:
        study = self.study
        yield from answer.findings_on(study.boards)
        # The finding and the warnings come first, and the table of scores is the first table.
        ranks, warnings = list(across.across_datasets(study.boards)), list(answer.warnings(study))
        yield from ranks[:1]
        yield from (block for block in warnings if not isinstance(block, Captioned))
        yield from ranks[1:]
        yield from (block for block in warnings if isinstance(block, Captioned))
        yield from _introduced("Each data set", results.winners(study))

    def supplement(self) -> Iterator[Block]:
        study = self.study
        yield Heading(1, f"Supplement: {study.run.suite}")
        yield Links({"README.md": "The report"})
        yield from section(2, "Published figures", claims.claims(study.boards))
        yield from section(2, "Leak audit", leaks.leak_audit(study.boards))
        for context in study.contexts:
            yield from section(2, f"Results on {context.board.name}", _board(context))
        yield from section(2, "Across data sets", across.in_detail(study.boards))
        for name, table in self._tables.items():
            rest = (block for write in OF_A_DATA_SET for block in write(table.context))
            yield from section(2, f"The data: {name}", chain(table.blocks(), rest))
        yield from section(2, "Methods in detail", methods.in_detail(study))
        yield from (Heading(2, "References"), References())


def _words(block: Block) -> int:
    """Count a block's words outside any table. A citation counts as its full reference."""
    match block:
        case Bullets():
            texts = [f"- {item}" for item in block.items]
        case Captioned():
            texts = ["Table 1.", block.caption, block.note, getattr(block, "description", "")]
        case _:
            texts = [getattr(block, "text", "")]
    return len(" ".join(texts).replace(CITATION, " [1] 1. ").split())


def _introduced(title: str, *parts: Iterable[Block]) -> Iterator[Block]:
    """Yield a section whose first sentence cites its tables and figures, as journals require."""
    blocks = [*chain(*parts)]
    shown = [block for block in blocks if isinstance(block, Captioned)]
    cited = [
        f"{SUBJECTS.get(subject_of(each), 'the main features')} ({each.ref})" for each in shown
    ]
    opening = [Paragraph(f"We report {listed(cited, len(cited))}.")] if shown else []
    yield from section(2, title, [*opening, *blocks])


def _board(context: SectionContext) -> Iterator[Block]:
    yield answer.finding(context.board)
    for title, write in OF_A_BOARD.items():
        if write in OF_A_LEAKY_BOARD or not context.board.leaky:
            yield from section(3, title, write(context))
