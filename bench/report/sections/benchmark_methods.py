"""The Methods of a benchmark, which describes its data sets together."""

from collections.abc import Iterator

from bench.report import wording
from bench.report.document.blocks import Paragraph, paragraph
from bench.report.literature import CITE
from bench.report.sections import methods as shared
from bench.report.sections.statistics import ACROSS_DATASETS, Statistics
from bench.report.study import Study


def methods(study: Study) -> Iterator[Paragraph]:
    data = [contexts[0].board.data for contexts in study.datasets.values()]
    rows, features = [d.n_development for d in data], [d.n_features for d in data]
    credits = dict.fromkeys(each.credit.rstrip(".") for each in data if each.credit)
    yield paragraph(
        f"The {len(data)} data sets had {wording.span(rows)} rows and {wording.span(features)} "
        "features. The file tables/datasets.csv has each one's source and SHA-256.",
        f"Data credit: {'; '.join(credits)}." if credits else "",
    )
    yield paragraph(
        *shared.compared_configs(study, shared.MAX_NAMES), *shared.missing_values(study)
    )
    # One board stands for all that have its design, which saves several queries for each.
    designs = {(b.validation, b.design.protocol, b.design.grouped): b for b in study.boards}
    statistics = Statistics(study)
    yield paragraph(
        *shared.validation(Study(study.run, [*designs.values()], [])), *statistics.choice()
    )
    yield paragraph(
        *statistics.measures(set()),
        "A score's 95% confidence interval on one data set is made as that data set's own report "
        "states.",
    )
    yield paragraph(
        ACROSS_DATASETS,
        "Wilcoxon's test was two-sided and dropped zero differences. It was exact for up to 50 "
        "differences without ties, and otherwise used the normal approximation with the correction "
        f"for ties. Holm's adjustment {CITE['holm']} was over all pairs of configs, or of one "
        "step's levels. Those levels were compared on configs that differ in nothing else. Mean "
        "differences have 95% t intervals over data sets. The tests and intervals assume that the "
        "data sets are independent.",
    )
    yield paragraph(shared.software(study.run))


def in_detail(study: Study) -> Iterator[Paragraph]:
    yield paragraph(*shared.compared_configs(study, 60), *shared.hyperparameters(study))
