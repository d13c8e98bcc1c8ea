"""The manuscript on several data sets: a comparison of methods."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from bench.report import verdict, wording
from bench.report.across import sentences
from bench.report.across.ranking import NO_STEP, is_benchmark, paper_noun, rankings
from bench.report.context import SectionContext
from bench.report.document.blocks import (
    Block,
    Heading,
    Listing,
    Paragraph,
    paragraph,
    ref,
    section,
)
from bench.report.literature import CITE
from bench.report.manuscript import abstract, design, measures, problems, ranks
from bench.report.manuscript.datasets import datasets_table, each_dataset, is_corrected, named
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series, spelled, without_article, words
from bench.report.naming.models import KINDS, model_names
from bench.report.rows import grouped, values
from bench.report.sections import claims, leaks
from bench.report.study import Study
from bench.results.across import CONFIG, read_finding_kinds
from bench.results.board import BASELINE
from bench.results.data import count_incomplete_features
from bench.results.fits import read_ensemble_members
from bench.results.methods import read_tuned_models

MAX_DESIGNS = 2  # Whose rankings the text states.
MAX_NAMED = 3
SMOTE, SMOTE_IN_FULL = "SMOTE", "the synthetic minority oversampling technique"


class Comparison:
    """The manuscript of a study that reports no single model."""

    def __init__(self, study: Study) -> None:
        self.study, self.models = study, model_names(study.boards[0])
        self.noun = paper_noun(self.models)
        self.boards = [each[0].board for each in study.datasets.values()] or study.boards[:1]
        self.datasets = spelled(len(self.boards), "data set")
        self.rankings = [replace(each, naming=self.models) for each in rankings(study.boards)]
        ranked = [each for each in self.rankings if each.ranks][:MAX_DESIGNS]
        # For each design, what is ranked. The first is what the paper is about.
        self.questions = [ranks.questions(each) for each in ranked]
        self.main = self.questions[0][0] if self.questions else None
        further = ranks.secondary(self.main) if self.main else []
        self.metrics = [study.run.metric, *(each.pool.metric for each in further)]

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
                which = f" ({words(ranking.boards[0].validation)})" if self.questions[1:] else ""
                blocks = ranks.section(ranking, is_main=ranking is self.main)
                yield from section(3, f"Comparison of {ranking.noun}s{which}", blocks)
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
    def _pipelines(self) -> int:
        """Count the configs, but not those that differ from another only in their threshold."""
        return len({self.models(config) for config in self.models.configs})

    @property
    def _has_many(self) -> bool:
        """Return whether any ranking has over two methods, and so needs an overall test."""
        return any(len(ranking.ranks) > 2 for each in self.questions for ranking in each)

    def _title_and_aim(self) -> tuple[str, str]:
        """Return the title's subject, and what follows "To" in the objective."""
        main, compared = self.main, self._compared
        if len(self.models.configs) == 1:
            return without_article(compared), f"evaluate {compared}"
        if not main or (not main.against and len(main.ranks) > MAX_NAMED + 1):
            return f"comparison of {compared}", f"compare {compared}"
        # The suite's order keeps the results out of the title. Doing without a step comes last.
        declared = self.models.levels.get(main.factor, self.models.configs)
        names = [name for name in declared if name in main.ranks]
        names.sort(key=lambda name: (name != main.against, name == NO_STEP))
        own, *others = map(main.title, names)
        if len(others) > (1 if main.noun == "pipeline" else MAX_NAMED):  # Their names are long.
            others = [spelled(len(others), f"other {main.noun}")]
        title = f"{without_article(own)} versus {series([*map(without_article, others)])}"
        own, *others = map(_spelled_out, [own, *others])
        return title, f"compare {own} against {series(others)}"

    def _front(self) -> Iterator[Block]:
        main, (title, aim) = self.main, self._title_and_aim()
        yield Heading(1, f"{opening(title)}: a benchmark on {self.datasets}")
        yield Heading(2, "Abstract")
        yield from abstract.background(self.study)
        metric = measures.introduced(self.boards, self.metrics[0])
        yield Paragraph(f"To {aim}, with {metric} as the primary measure.", "Objective.")
        tests = f"{'Friedman and ' if self._has_many else ''}Wilcoxon signed-rank tests"
        adjusted = ", with Holm's adjustment" if self._has_many else ""
        sizes = wording.span([board.data.n_development for board in self.boards])
        yield paragraph(
            f"We used {self.datasets} of {sizes} observations.",
            self._combined(),
            *islice(design.validation(self._contexts[:1], "observations"), 1),
            measures.secondary([measures.introduced(self.boards, m) for m in self.metrics[1:]]),
            f"Comparisons across data sets used {tests}{adjusted}." if main else "",
            lead="Methods.",
        )
        if main:
            yield paragraph(*ranks.findings(main), lead="Results.")
            setting = measures.at_threshold(self.boards, self.metrics[0], self.models)
            yield paragraph(*ranks.conclusion(main, setting), lead="Conclusions.")
        elif len(self.models.configs) == 1:
            yield paragraph(*islice(each_dataset(self.study), 1), lead="Results.")
        else:
            yield Paragraph(f"There were too few results to rank the {self.noun}s.", "Results.")

    def _combined(self) -> str:
        """Name the models, and any other steps that the main comparison is averaged over."""
        if not (main := self.main):
            return ""
        models, over, parts = self.models, main.averaged_over, []
        for axis, used in main.matched.items():
            names = [
                models.introduced(each) if axis == "model" else models.step(axis, each)
                for each in models.levels[axis]
                if each in used
            ]
            if axis in over:
                parts.append(f"{spelled(len(names), KINDS[axis])} ({series(names)})")
            elif axis == "model":
                parts += names
        if parts:
            what = "combinations" if len(over) > 1 else "".join(f"{KINDS[axis]}s" for axis in over)
            averaged = f", and results were averaged over these {what}" if over else ""
            return f"Each {main.noun} was combined with {series(parts)}{averaged}."
        if main.factor == CONFIG and (models.varied or len(main.ranks) > MAX_NAMED + 1):
            return next(design.models(self.study, self._pipelines, self.noun))
        return ""

    @property
    def _contexts(self) -> list[SectionContext]:
        """Return one context for each validation design, which stands for all that have it."""
        contexts = reversed(self.study.contexts)
        distinct = {(c.board.design.protocol, design.kept_together(c.board)): c for c in contexts}
        return list(reversed(distinct.values()))

    def _methods(self) -> Iterator[Block]:
        study, data = self.study, values(self.boards, "data")
        credits = list({each.credit: 0 for each in data})  # The table has them if they differ.
        described = paragraph(
            f"We used {self.datasets}, with {wording.span(values(data, 'n_development'))} "
            f"observations and {wording.span(values(data, 'n_features'))} predictors "
            f"({ref(Listing, 'datasets')}).",
            measures.outcomes(self.boards),
            design.source(credits[0]) if len(credits) == 1 and credits[0] else "",
            *(
                design.imputation(study, "Missing values")
                if count_incomplete_features(self.boards)
                else ["No predictor had missing values."]
            ),
        )
        yield from section(3, "Data sets", [described])
        compared = design.models(study, self._pipelines, "pipeline")
        models = paragraph(*compared, *self._smote(), *design.fitting(study))
        yield from section(3, "Models", [models])
        analysis = paragraph(
            *design.validation(self._contexts, "observations"),
            *measures.definitions(self.boards, self.metrics),
            measures.classification(self.boards, self.metrics[0], self.models),
        )
        corrected = (
            f"Selecting the best {self.noun} inflates its score, so the scores in "
            f"{ref(Listing, 'datasets')} have a bias correction adapted from Tsamardinos et al "
            f"{CITE['tsamardinos']}."
        )
        tests = paragraph(*self._tests(), corrected if any(map(is_corrected, study.boards)) else "")
        software = paragraph(design.software(study), "The supplement gives further details.")
        yield from section(3, "Statistical analysis", [analysis, tests, software])

    def _smote(self) -> Iterator[str]:
        names = [self.models.step("resampler", each) for each in self.models.levels["resampler"]]
        if any(SMOTE in name for name in names):
            yield f"{SMOTE} is {SMOTE_IN_FULL} {CITE['chawla']}."

    def _tests(self) -> Iterator[str]:
        if not self.main:
            return
        averaged = [each for each in self.questions[0] if each.averaged_over]
        if averaged:
            *first, last = (
                f"each {r.noun}'s scores over {sentences.averaged(r)}" for r in averaged
            )
            clauses = f"{', '.join(first)}, and {last}" if first else last
            yield f"Within each data set, we averaged {clauses}."
        if self._has_many:
            nouns = series([f"{each.noun}s" for each in self.questions[0] if len(each.ranks) > 2])
            yield (
                f"We ranked the {nouns or 'alternatives'} on each data set, and compared mean "
                f"ranks by the Friedman test {CITE['demsar']}. Pairs were compared by two-sided "
                f"Wilcoxon signed-rank tests, with Holm's adjustment {CITE['holm']} over all "
                "pairs, separately within each of these rankings and for each measure."
            )
        else:
            yield (
                "We compared scores across data sets by two-sided Wilcoxon signed-rank tests "
                f"{CITE['demsar']}."
            )
        yield (
            f"The significance level was {numbers.LEVEL:g}. Mean differences have "
            f"{'unadjusted ' if self._has_many else ''}95% confidence intervals (CIs) from the t "
            "distribution, which can disagree with these rank-based tests."
        )

    def _limitations(self) -> Iterator[str]:
        study, main = self.study, self.main
        if main and not any(main.differ(*pair) for pair in main.tests):
            count, pairs = len(main.best.datasets), len(main.tests) // 2
            if sentences.is_powerless(count, pairs):
                yield (
                    f"With only {spelled(count, 'data set')}, no pairwise comparison of "
                    f"{main.noun}s could reach significance, however large the difference."
                )
            else:
                yield "A difference that is not significant does not establish equivalence."
        yield from self._of_design()
        yield from dict.fromkeys(map(sentences.omissions, self.rankings[:MAX_DESIGNS]))
        covered = {board.dataset for each in self.rankings for board in each.boards}
        if self.rankings and (alone := [name for name in study.datasets if name not in covered]):
            yield f"The ranks omit {named(alone)}, for lack of a common design."
        yield from problems.of_fits(study)
        yield from self._of_data()
        if main:
            yield (
                "The tests treat the data sets as an independent sample, and the findings may not "
                "hold for data of other kinds."
            )

    def _of_design(self) -> Iterator[str]:
        """Say what the tuning, the splits and the metric leave open."""
        study = self.study
        trained = {row.model for row in study.configs if row.is_trained} - {BASELINE}
        tuned = read_tuned_models(study.boards)
        members = read_ensemble_members(study.boards[0])  # An ensemble is tuned through them.
        ensembles = [self.models.configs[row.config].model for row in members]
        if trained and not tuned:
            yield "Hyperparameters were not tuned, and results may differ for tuned models."
        elif untuned := sorted(trained.difference(tuned, ensembles)):
            names = series([self.models.step("model", each) for each in untuned], MAX_NAMED)
            yield f"Only some models were tuned, which may have put {names} at a disadvantage."
        designs = {(board.design.kind, board.design.repeats) for board in study.boards}
        if designs <= {("kfold", 1), ("holdout", 1)}:
            what = "Cross-validation" if ("kfold", 1) in designs else "The holdout"
            yield f"{what} was not repeated, so scores depend partly on how the data were split."
        yield from measures.limitations(self.boards, self.metrics[0], self.models)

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
                context = study.datasets[rows[0].dataset][0]
                which = "" if rows[1:] else problems.predictors_of(context, kind)
                is_single = which and " and " not in which
                which = f"the predictor “{which}”" if is_single else "at least one predictor"
                found = problems.FINDINGS[kind].format(which)
                yield f"In {named(values(rows, 'dataset'))}, {found}."
            else:
                others += values(rows, "dataset")
        if others:
            where = named(list(dict.fromkeys(others)))
            yield f"Checks of the data raised concerns about {where} (see the supplement)."
        if is_benchmark(study.boards):
            return
        winners = [(b, b.winner) for b in study.boards if b.winner and not b.leaky]
        if poor := {b.dataset: 0 for b, _ in winners if verdict.miscalibration(b, study.scores(b))}:
            yield f"The best {self.noun} gave poorly calibrated predictions on {named(list(poor))}."
        if idle := {b.dataset: 0 for b, winner in winners if verdict.no_gain(winner)}:
            yield (
                f"On {named(list(idle))}, no {self.noun} was significantly better than a model "
                "without predictors."
            )


def _spelled_out(name: str) -> str:
    return f"{SMOTE_IN_FULL} ({SMOTE})" if name == SMOTE else name
