"""The report of a benchmark: the summary across its data sets, and a supplement of tables."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from bench.errors import counted
from bench.report import ranking as columns_of
from bench.report import wording
from bench.report.across import pictures, sentences, summary
from bench.report.across.ranking import Ranking, rankings
from bench.report.across.table import PaperTable
from bench.report.document.blocks import (
    Block,
    Bullets,
    Captioned,
    Heading,
    Links,
    Listing,
    Paragraph,
    Picture,
    References,
    paragraph,
    section,
)
from bench.report.document.text import listed
from bench.report.rows import Columns, Row, cell, grouped
from bench.report.sections import across, benchmark_methods, claims, leaks
from bench.report.study import Study
from bench.results.across import FindingKind, read_finding_kinds
from bench.results.board import StoredBoard

MAX_FIGURES = 12
MAX_COLUMNS = 5  # Of methods in the table of scores, so that it fits a page's width.
MAX_WARNINGS = 8
FILES = 'The supplement is in supplement.md. "bench report --dataset NAME" reports on one data set.'
_KINDS = {
    "kept": "a column kept against a check",
    "leak": "a possible leak",
    "strong_predictor": "a very strong predictor",
}


class BenchmarkOutline:
    """The blocks of a benchmark's report, and of its supplement."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._rankings = rankings(study.boards)
        self._figures = 0

    def short(self) -> Iterator[Block]:
        study = self.study
        yield Heading(1, study.run.suite)
        if about := " ".join((study.run.description or "").split()):
            yield Paragraph(about)
        for ranking in self._rankings:
            yield paragraph(summary.title(ranking), sentences.finding(ranking))
        yield from self._warnings()
        for ranking in self._rankings:
            design = f" ({ranking.boards[0].validation})" if self._rankings[1:] else ""
            yield from self._section(f"Configs{design}", _of_configs(ranking))
            for axis in ranking.axes:
                yield from self._section(f"By {axis.noun}{design}", _of_an_axis(axis))
        yield from self._section("The data sets", [_datasets(study.boards)])
        yield from self._section("Published figures", claims.summary(study.boards))
        yield from self._section("Leak audit", leaks.summary(study.boards))
        yield from section(2, "Methods", [*benchmark_methods.methods(study), Paragraph(FILES)])
        yield from (Heading(2, "References"), References())

    def supplement(self) -> Iterator[Block]:
        study = self.study
        yield Heading(1, f"Supplement: {study.run.suite}")
        yield Links({"README.md": "The report"})
        scored = [ranking for ranking in self._rankings if ranking.scores]
        yield from section(2, "All scores", map(across.all_scores, scored))
        factors = [each for ranking in scored for each in (ranking, *ranking.axes) if each.ranks]
        yield from section(2, "All pairs", map(_pairs, factors))
        yield from section(2, "Findings of the data checks", _findings(self._findings))
        causes = list(summary.unranked(study.boards, to_share=True))
        yield from section(2, "Failed and skipped configs", [Bullets(causes)] if causes else [])
        yield from section(2, "Published figures", self._limited(claims.claims(study.boards)))
        yield from section(2, "Leak audit", self._limited(leaks.leak_audit(study.boards)))
        yield from section(2, "Methods in detail", benchmark_methods.in_detail(study))
        yield from (Heading(2, "References"), References())

    def _limited(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Leave out the figures beyond the report's limit. Their tables stay."""
        for block in blocks:
            self._figures += isinstance(block, Picture)
            if not isinstance(block, Picture) or self._figures <= MAX_FIGURES:
                yield block

    def _section(self, title: str, blocks: Iterable[Block]) -> Iterator[Block]:
        """Yield a section whose text cites its tables and figures, as journals require."""
        kept = list(self._limited(blocks))
        shown = [block for block in kept if isinstance(block, Captioned)]
        text = [block for block in kept if not isinstance(block, Captioned)]
        if shown:
            text.append(Paragraph(f"See {listed([each.ref for each in shown], len(shown))}."))
        yield from section(2, title, chain(text, shown))

    @cached_property
    def _findings(self) -> list[FindingKind]:
        datasets = {board.dataset: board for board in self.study.boards}
        return [
            row
            for row in read_finding_kinds(self.study.boards[0])
            if row.dataset in datasets
            and (row.kind != "sample_size" or datasets[row.dataset].is_clinical)
        ]

    def _warnings(self) -> Iterator[Block]:
        study = self.study
        doubts = grouped([row for row in self._findings if row.casts_doubt], "kind")
        texts = [
            *study.skipped,
            summary.left_out(study.boards, self._rankings),
            *map(sentences.omissions, self._rankings),
            *(
                f"The data checks warn about "
                f"{listed([row.dataset for row in rows])}: {_kind(kind)}."
                for kind, rows in doubts.items()
            ),
            *summary.unranked(study.boards, to_share=True),
        ]
        texts = list(dict.fromkeys(filter(None, texts)))
        if len(texts) > MAX_WARNINGS:
            texts[MAX_WARNINGS:] = [
                f"There are {counted(len(texts) - MAX_WARNINGS, 'more warning')}."
            ]
        if texts:
            yield Paragraph("Read these results with the following in mind:")
            yield Bullets(texts)


def _of_configs(ranking: Ranking) -> Iterator[Block]:
    if ranking.ranks:
        yield _ranks(ranking)
        yield _scores(ranking)
        yield from pictures.pictures(ranking).values()


def _of_an_axis(ranking: Ranking) -> Iterator[Block]:
    yield paragraph(sentences.finding(ranking), sentences.matching(ranking))
    yield _ranks(ranking)
    yield pictures.diagram(ranking)


def _ranks(ranking: Ranking) -> Listing:
    rows = summary.rows(ranking)
    caption = f"Mean ranks of the {ranking.noun}s. {summary.title(ranking)}"
    note = f"{sentences.record(ranking)} The differences and the p-values are against it too."
    name, head = pictures.file_of(ranking, "ranks"), rows[: pictures.MAX_SHOWN]
    return Listing(name, caption, rows, summary.columns(ranking), head, note=note)


def _scores(ranking: Ranking) -> Listing:
    table = PaperTable(ranking, MAX_COLUMNS)
    name, rows = pictures.file_of(ranking, "scores"), table.rows
    note = f"{table.note} {sentences.not_shown(ranking, table.methods)}".strip()
    return Listing(name, table.title, rows, table.columns, rows, note=note)


def _pairs(ranking: Ranking) -> Listing:
    places = {name: place for place, name in enumerate(ranking.ranks)}
    rows = [test for (a, b), test in ranking.tests.items() if places[a] < places[b]]
    rows.sort(key=lambda test: (places[test.a], places[test.b]))
    columns: Columns = {
        "A": cell("a"),
        "B": cell("b"),
        "W/T/L of A": summary.record_cell,
        "A minus B (95% CI)": summary.difference_cell(ranking),
        "p": cell("p_value", wording.p_value),
        "Holm p": cell("p_holm", wording.p_value),
    }
    caption = f"Wilcoxon's test of each pair of {ranking.noun}s. {summary.title(ranking)}"
    return Listing(pictures.file_of(ranking, "pairs"), caption, rows, columns)


def _datasets(boards: list[StoredBoard]) -> Listing:
    """Return a table of each data set's size and winning config."""
    rows = [
        Row(
            board=board.name,
            rows=board.data.n_development,
            features=board.data.n_features,
            smallest_class=_smallest_share(board),
            **{
                name: getattr(board.winner, name, None)
                for name in ("config", "corrected_estimate", "corrected_low", "corrected_high")
            },
            source=board.data.source,
            sha256=board.data.sha256,
        )
        for board in boards
    ]
    has_primary = any(board.primary for board in boards)
    has_classes = any(row.smallest_class for row in rows)
    columns: Columns = {
        "Data set": cell("board"),
        "Rows": cell("rows", wording.count),
        "Features": cell("features", wording.count),
        **({"Smallest class": cell("smallest_class", wording.percent)} if has_classes else {}),
        "Config" if has_primary else "Best config": cell("config"),
        columns_of.estimate_heading(boards[0], boards[0].metric): lambda row: wording.estimate(
            row.corrected_estimate, row.corrected_low, row.corrected_high
        ),
    }
    caption = "The data sets. Each best config's score is corrected for having been picked."
    if has_primary:
        caption += " The primary model stands in its place, uncorrected, wherever it has a score."
    return Listing("datasets", caption, rows, columns, rows)


def _smallest_share(board: StoredBoard) -> float | None:
    counts = board.data.class_counts
    return min(counts) / sum(counts) if board.data.predicts_classes else None


def _findings(rows: list[FindingKind]) -> Iterator[Block]:
    columns: Columns = {
        "Data set": cell("dataset"),
        "Kind": cell("kind", _kind),
        "Columns": cell("features", listed),
        "Warning": lambda row: "yes" if row.casts_doubt else "no",
    }
    if rows:
        caption = 'What the checks found. "bench check" and the view findings have the messages.'
        yield Listing("findings", caption, rows, columns, whole=True)


def _kind(kind: str) -> str:
    return _KINDS.get(kind, kind.replace("_", " "))
