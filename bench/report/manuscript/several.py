"""The manuscript on several data sets: a comparison of methods."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from bench.report import verdict, wording
from bench.report.across import sentences
from bench.report.across.ranking import is_benchmark, rankings
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Detail, Heading, Paragraph, paragraph, section
from bench.report.literature import CITE
from bench.report.manuscript import abstract, design, problems, ranks
from bench.report.manuscript.datasets import datasets_table, each_dataset
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series, spelled, words
from bench.report.naming.models import KINDS, model_names
from bench.report.rows import grouped, values
from bench.report.sections import claims, leaks
from bench.report.study import Study
from bench.results.across import CONFIG, read_finding_kinds
from bench.results.data import count_incomplete_features

MAX_DESIGNS = 2  # Whose rankings the text states.
MAX_NAMED = 3


class Comparison:
    """The manuscript of a study that reports no single model."""

    def __init__(self, study: Study) -> None:
        self.study, self.models = study, model_names(study.boards[0])
        self.metric = numbers.metric(study.run.metric, is_clinical=False)
        self.boards = [each[0].board for each in study.datasets.values()] or study.boards[:1]
        self.datasets = spelled(len(self.boards), "data set")
        self.rankings = [replace(each, naming=self.models) for each in rankings(study.boards)]
        ranked = [each for each in self.rankings if each.ranks][:MAX_DESIGNS]
        # For each design, what is ranked. The first is what the paper is about.
        self.questions = [ranks.questions(each) for each in ranked]
        self.main = self.questions[0][0] if self.questions else None

    def blocks(self) -> Iterator[Block]:
        yield from self._front()
        yield from section(2, "Methods", self._methods())
        yield Heading(2, "Results")
        table = datasets_table(self.study)
        yield from section(
            3, "Performance on each data set", [paragraph(*each_dataset(self.study, table)), table]
        )
        for questions in self.questions:
            for ranking in questions:
                named = f" ({words(ranking.boards[0].validation)})" if self.questions[1:] else ""
                blocks = ranks.section(ranking, is_main=ranking is self.main)
                yield from section(3, f"Comparison of {ranking.noun}s{named}", blocks)
        yield from section(3, "Published figures", claims.summary(self.study.boards))
        yield from section(3, "Effect of data leakage", leaks.summary(self.study.boards))
        yield from section(2, "Limitations", [paragraph(*self._limitations())])

    @property
    def _compared(self) -> str:
        """Count what was compared, as in "three resampling methods and two models"."""
        axes = [a for a in (*self.models.varied, "model") if len(self.models.levels[a]) > 1]
        counts = [spelled(len(self.models.levels[axis]), KINDS[axis]) for axis in axes]
        if axes == ["model"] and len(models := self.models.levels["model"]) <= MAX_NAMED:
            return series([*map(self.models.introduced, models)])
        return series(counts) or self.models.introduced(self.models.levels["model"][0])

    @property
    def _has_many(self) -> bool:
        """Return whether any ranking has over two methods, and so needs an overall test."""
        return any(len(ranking.ranks) > 2 for each in self.questions for ranking in each)

    def _front(self) -> Iterator[Block]:
        main, compared = self.main, self._compared
        title, objective = f"A comparison of {compared}", f"To compare {compared}"
        if len(self.models.configs) == 1:
            title, objective = f"An evaluation of {compared}", f"To evaluate {compared}"
        elif main and main.against:
            own = main.title(main.against)
            others = [main.title(name) for name in main.ranks if name != main.against]
            rivals = (
                series(others)
                if len(others) <= MAX_NAMED
                else spelled(len(others), f"other {main.noun}")
            )
            title, objective = (
                f"A comparison of {own} with {rivals}",
                f"To compare {own} with {rivals}",
            )
        yield from (Heading(1, f"{title} on {self.datasets}"), Heading(2, "Abstract"))
        yield from abstract.background(self.study)
        yield Paragraph(f"{objective} in terms of {self.metric}.", "Objective.")
        tests = f"{'Friedman and ' if self._has_many else ''}Wilcoxon signed-rank tests"
        sizes = wording.span([board.data.n_development for board in self.boards])
        yield paragraph(
            f"We evaluated {compared} on {self.datasets} of {sizes} observations.",
            *islice(design.validation(self._contexts[:1], "observations"), 1),
            f"Methods were compared across data sets by {tests}." if main else "",
            lead="Methods.",
        )
        if main:
            yield paragraph(ranks.leader(main), *ranks.differences(main, 2), lead="Results.")
            yield Paragraph(ranks.conclusion(main), "Conclusions.")
        else:
            yield Paragraph("There were too few results to rank the methods.", "Results.")

    @property
    def _contexts(self) -> list[SectionContext]:
        """Return one context for each validation design, which stands for all that have it."""
        contexts = reversed(self.study.contexts)
        distinct = {(c.board.design.protocol, c.board.design.grouped): c for c in contexts}
        return list(reversed(distinct.values()))

    def _methods(self) -> Iterator[Block]:
        study, data = self.study, values(self.boards, "data")
        credits = dict.fromkeys(" ".join(d.credit.split()).rstrip(".") for d in data if d.credit)
        described = paragraph(
            f"We used {self.datasets}, with {wording.span(values(data, 'n_development'))} "
            f"observations and {wording.span(values(data, 'n_features'))} predictors.",
            Detail(f"Data sources: {'; '.join(credits)}.") if credits else "",
            *(
                design.imputation(study, "Missing values")
                if count_incomplete_features(self.boards)
                else ["No predictor had missing values."]
            ),
        )
        yield from section(3, "Data sets", [described])
        count = len({self.models(config) for config in self.models.configs})
        models = paragraph(*design.models(study, count, "pipeline"), *design.fitting(study))
        yield from section(3, "Models", [models])
        analysis = paragraph(
            *design.validation(self._contexts, "observations"),
            f"The main measure of performance was {design.defined(self.metric)}.",
            "On each data set, the score of the best method was corrected for its selection "
            f"{CITE['tsamardinos']}.",
            *self._tests(),
        )
        software = paragraph(design.software(study), "The supplement gives further details.")
        yield from section(3, "Statistical analysis", [analysis, software])

    def _tests(self) -> Iterator[str]:
        if not self.main:
            return
        if self._has_many:
            yield (
                "We ranked the methods on each data set, and compared their mean ranks by "
                f"Friedman's test {CITE['demsar']}. Pairs were compared by two-sided Wilcoxon "
                f"signed-rank tests, with Holm's adjustment {CITE['holm']} over all pairs."
            )
        else:
            yield (
                "We ranked the methods on each data set, and compared their scores by a two-sided "
                f"Wilcoxon signed-rank test {CITE['demsar']}."
            )
        yield (
            "Mean differences have unadjusted 95% confidence intervals (CIs) from the t "
            "distribution."
        )
        if self.questions[0][1:] and self.main.factor != CONFIG:
            yield (
                f"To compare the {self.main.noun}s, we averaged each one's scores over the same "
                "combinations of the other steps, and likewise for every other step."
            )

    def _limitations(self) -> Iterator[str]:
        study, main = self.study, self.main
        if main and not any(main.differ(*pair) for pair in main.tests):
            count, pairs = len(main.best.datasets), len(main.tests) // 2
            if sentences.is_powerless(count, pairs):
                yield (
                    f"With only {spelled(count, 'data set')}, no pairwise comparison could "
                    "reach significance, however large the difference."
                )
            else:
                yield "A difference that is not significant does not establish equivalence."
        yield from dict.fromkeys(map(sentences.omissions, self.rankings[:MAX_DESIGNS]))
        covered = {board.dataset for each in self.rankings for board in each.boards}
        if self.rankings and (alone := [name for name in study.datasets if name not in covered]):
            yield f"The ranks omit {series(alone, MAX_NAMED)}, for lack of a common design."
        yield from problems.of_fits(study)
        yield from self._of_data()
        if main:
            yield (
                "The tests treat the data sets as an independent sample, and the findings may not "
                "hold for data of other kinds."
            )

    def _of_data(self) -> Iterator[str]:
        study = self.study
        doubts = [
            row
            for row in read_finding_kinds(study.boards[0])
            if row.casts_doubt and row.dataset in study.datasets
            if row.kind != "sample_size" or study.is_clinical
        ]
        others: list[str] = []
        for kind, rows in grouped(doubts, "kind").items():
            if kind in problems.FINDINGS:
                where = series(values(rows, "dataset"), MAX_NAMED)
                found = problems.FINDINGS[kind].format("at least one predictor")
                yield f"In the data set{'s' if rows[1:] else ''} {where}, {found}."
            else:
                others += values(rows, "dataset")
        if others:
            where = series(list(dict.fromkeys(others)), MAX_NAMED, "other data sets")
            yield f"Checks of the data raised concerns about {where} (see the supplement)."
        if is_benchmark(study.boards):
            return
        winners = [(b, b.winner) for b in study.boards if b.winner and not b.leaky]
        if poor := {b.dataset: 0 for b, _ in winners if verdict.miscalibration(b, study.scores(b))}:
            yield f"The best method gave poorly calibrated predictions on {series(list(poor))}."
        if idle := {b.dataset: 0 for b, winner in winners if verdict.no_gain(winner)}:
            yield opening(
                f"on {series(list(idle))}, no method was significantly better than a model "
                "without predictors."
            )
