"""The supplement of a benchmark, which has tables across its data sets."""

from collections.abc import Iterable, Iterator

from bench.report import wording
from bench.report.across import pictures, summary
from bench.report.across.ranking import Ranking, rankings
from bench.report.document.blocks import (
    Block,
    Bullets,
    Listing,
    Picture,
    paragraph,
    section,
)
from bench.report.document.text import listed
from bench.report.rows import Columns, cell
from bench.report.sections import across, claims, leaks, methods
from bench.report.study import Study
from bench.results.across import read_finding_kinds

_KINDS = {
    "kept": "a column kept against a check",
    "leak": "a possible leak",
    "strong_predictor": "a very strong predictor",
}


def supplement(study: Study) -> Iterator[Block]:
    scored = [ranking for ranking in rankings(study.boards) if ranking.scores]
    yield from section(2, "All scores", map(across.all_scores, scored))
    factors = [each for ranking in scored for each in (ranking, *ranking.axes) if each.ranks]
    yield from section(2, "All pairs", map(_pairs, factors))
    timed = (pictures.time(ranking) for ranking in scored if ranking.ranks)
    yield from section(2, "Time", filter(None, timed))
    yield from section(2, "Findings of the data checks", _findings(study))
    causes = list(summary.unranked(study.boards, to_share=True))
    yield from section(2, "Failed and skipped configs", [Bullets(causes)] if causes else [])
    yield from section(2, "Published figures", _tables(claims.claims(study.boards)))
    yield from section(2, "Leak audit", _tables(leaks.leak_audit(study.boards)))
    yield from section(2, "Methods in detail", _methods(study))


def _tables(blocks: Iterable[Block]) -> Iterator[Block]:
    """Leave out the figures, of which each data set would have its own."""
    return (block for block in blocks if not isinstance(block, Picture))


def _methods(study: Study) -> Iterator[Block]:
    yield paragraph(
        "The file tables/datasets.csv has each data set's source and SHA-256.",
        "A score's 95% confidence interval on one data set is made as that data set's own report "
        'states, which "bench report --dataset NAME" writes.',
        "Wilcoxon's test dropped zero differences. It was exact for up to 50 differences without "
        "ties, and otherwise used the normal approximation with the correction for ties. Holm's "
        "adjustment was over all pairs of configs, or of one step's levels. Those levels were "
        "compared on configs that differ in nothing else.",
    )
    # One board stands for all that have its design, which saves several queries for each.
    designs = {(b.validation, b.design.protocol, b.design.grouped): b for b in study.boards}
    yield from methods.of_the_run(study, Study(study.run, [*designs.values()], []))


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


def _findings(study: Study) -> Iterator[Block]:
    rows = [
        row
        for row in read_finding_kinds(study.boards[0])
        if row.dataset in study.datasets and (row.kind != "sample_size" or study.is_clinical)
    ]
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
