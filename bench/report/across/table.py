"""The table of a benchmark paper: each method's score on each data set, with its rank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import sqrt
from operator import attrgetter
from statistics import fmean
from typing import Any

from bench.report import wording
from bench.report.across import sentences, summary
from bench.report.across.ranking import Ranking
from bench.report.document.prose import Item
from bench.report.document.tables import Numeral, Ruled, StrongNumeral, Tabular, distinct
from bench.report.ranking import TIED
from bench.report.rows import Columns, Row
from bench.results import across as reads
from bench.results.across import CONFIG, Interval, LevelScore
from bench.results.board import BASELINE
from bench.results.data import read_leaking_datasets

SCORE = "score"
FOOT = ("mean", "mean_rank", "record", "p_holm")  # The statistics that sum up a method.
MEANS = {"mean": "Mean", "mean_rank": "Mean rank"}
_SPREAD_TITLES = {"ci": " (95% CI)", "sd": " ± SD over folds", "none": ""}


@dataclass(frozen=True)
class PaperTable:
    """A table of the best `top` methods by data set. A method is a config or a step."""

    ranking: Ranking
    top: int | None = None
    methods_in_rows: bool = False  # Even if the data sets outnumber them.

    @cached_property
    def methods(self) -> list[str]:
        return self.ranking.top(self.top)

    @cached_property
    def datasets(self) -> list[str]:
        """Return the data sets to show. An axis's levels have scores only on those that rank."""
        ranking = self.ranking
        return [
            d for d in ranking.datasets if ranking.factor == CONFIG or d in ranking.best.datasets
        ]

    @property
    def has_datasets_in_rows(self) -> bool:
        return not self.methods_in_rows and len(self.datasets) > len(self.methods) > 0

    @property
    def shown(self) -> Tabular:
        """Return the table as people read it."""
        ranking = self.ranking
        if self.has_datasets_in_rows:
            headings = ["Data set", *map(ranking.heading, self.methods)]
            lines = [
                [self._label(*place), *(self._cell(method, *place) for method in self.methods)]
                for place in self._dataset_places
            ]
        else:
            places = [("mean_rank", ""), *((SCORE, dataset) for dataset in self.datasets)]
            places += [("record", ""), ("p_holm", "")] if ranking.ranks else []
            headings = [wording.capital(ranking.noun), *(self._label(*place) for place in places)]
            lines = [
                [ranking.heading(method), *(self._cell(method, *place) for place in places)]
                for method in self._methods_and_baseline
            ]
        return Tabular(distinct(headings), lines)

    @property
    def rows(self) -> list[Row]:
        """Return the rows of `shown` with their unrounded values, for a report's CSV file."""
        if not self.has_datasets_in_rows:
            return self.method_rows()
        names = distinct(["kind", "dataset", *self.methods])
        lines = (
            [*place, *(self._value(method, *place) for method in self.methods)]
            for place in self._dataset_places
        )
        return [Row(**dict(zip(names, line, strict=True))) for line in lines]

    @property
    def columns(self) -> Columns:
        """Return the functions that give the cells of `shown` for `rows`, without the warehouse."""
        shown = self.shown
        key = attrgetter(
            *(["kind", "dataset"] if self.has_datasets_in_rows else [self.ranking.factor])
        )
        lines = dict(zip(map(key, self.rows), shown.rows, strict=True))

        def cell(index: int, row: Row) -> Any:
            return lines[key(row)][index]

        return {heading: partial(cell, index) for index, heading in enumerate(shown.columns)}

    @property
    def title(self) -> str:
        ranking = self.ranking
        metric = wording.capital(ranking.metric_name)
        if ranking.naming:
            said = f"{metric}{' (95% CI)' * (self._spread == 'ci')} by data set and {ranking.noun}."
            sd = " Each score summarises all test sets, ± the standard deviation of their scores."
            return said + sd * (self._spread == "sd")
        setting = sentences.setting(ranking, ranked=ranking.factor != CONFIG)
        return f"{metric}{_SPREAD_TITLES[self._spread]} {setting}."

    @property
    def note(self) -> str:
        ranking = self.ranking
        parts = ["The best score shown for each data set is in bold.", sentences.matching(ranking)]
        if self._has_marks:
            parts.append(
                f"{TIED} marks the best {ranking.noun} and those that are not significantly worse "
                "on that data set, allowing for all rivals."
            )
        if ranking.ranks:
            parts += ["Rank 1 is the best.", sentences.record(ranking)]
        if self._leaks:
            parts.append("A leaky data set keeps a feature that may reveal the outcome.")
        return " ".join(filter(None, parts))

    def items(self) -> Iterator[Item]:
        """Yield the table with its sentences, for the terminal, Markdown or LaTeX."""
        yield [self.title]
        yield self.shown
        yield [
            sentences.finding(self.ranking),
            sentences.omissions(self.ranking),
            self.note,
            sentences.not_shown(self.ranking, self.methods),
        ]

    def method_rows(self, datasets: Sequence[str] = ()) -> list[Row]:
        """Return a row for each method and the baseline, with three columns for each data set."""
        ranking, datasets = self.ranking, datasets or self.ranking.datasets
        own = ["validation", "metric", ranking.factor, "mean_rank", "critical_difference"]
        names = distinct(
            [*own, *(name + end for name in datasets for end in ("", "_low", "_high"))]
        )
        rows = []
        for method in self._methods_and_baseline:
            cells: list[object] = [ranking.boards[0].validation, ranking.pool.metric, method]
            rank = ranking.ranks.get(method)
            cells += [rank.mean_rank, self._critical_difference] if rank else [None, None]
            for dataset in datasets:
                score = ranking.scores.get((method, dataset))
                cells += [score.value, *self._limits(score)] if score else [None, None, None]
            rows.append(Row(**dict(zip(names, cells, strict=True))))
        return rows

    @property
    def _methods_and_baseline(self) -> list[str]:
        has_baseline = any(name == BASELINE for name, _ in self.ranking.scores)
        return [*self.methods, BASELINE] if has_baseline else self.methods

    @property
    def _dataset_places(self) -> list[tuple[str, str]]:
        """Return the kind and the data set of each row, when the data sets are in rows."""
        foot = [(kind, "") for kind in FOOT] if self.ranking.ranks else []
        return [*((SCORE, dataset) for dataset in self.datasets), *foot]

    def _value(self, method: str, kind: str, dataset: str) -> Any:
        """Return a method's score on a data set, or one of the statistics in FOOT, or None."""
        ranking = self.ranking
        if kind == SCORE:
            return getattr(ranking.scores.get((method, dataset)), "value", None)
        if method not in ranking.ranks:
            return None
        if kind in MEANS:
            return getattr(ranking.ranks[method], kind)
        if not (test := ranking.tests.get(ranking.pair(method))):
            return None
        return test.p_holm if kind == "p_holm" else f"{test.wins}/{test.ties}/{test.losses}"

    def _cell(self, method: str, kind: str, dataset: str) -> Numeral:
        """Format what `_value` returns. The best score and the best mean rank are bold."""
        if (value := self._value(method, kind, dataset)) is None:
            return wording.NO_VALUE
        if kind == SCORE:
            return self._score_cell(self.ranking.scores[method, dataset])
        if kind == "mean_rank":
            is_best = value == self.ranking.best.mean_rank
            return (StrongNumeral if is_best else Numeral)(wording.number(value, 2))
        if kind == "record":
            return Numeral(value)
        return wording.number(value) if kind == "mean" else summary.p_cell(self.ranking, value)

    def _label(self, kind: str, dataset: str) -> str:
        if kind == SCORE:
            return f"{dataset} (leaky)" if dataset in self._leaks else dataset
        heading = (MEANS | summary.headings_of_tests(self.ranking))[kind]
        return Ruled(heading) if kind == FOOT[0] else heading

    def _score_cell(self, score: LevelScore) -> Numeral:
        text: str = wording.number(score.value)
        if self._spread == "ci":
            text = wording.estimate(score.value, *self._limits(score))
        elif self._spread == "sd" and (sd := self._sd(score)) is not None:
            text += f" ± {wording.number(sd, wording.decimals(score.value))}"
        if self._has_marks:
            text += TIED if self._intervals[score.config_ids[0]].tied_with_best else " "
        is_best = score.name != BASELINE and _merit(score) == self._best_merits.get(score.dataset)
        return StrongNumeral(text) if is_best else Numeral(text)

    @cached_property
    def _best_merits(self) -> dict[str, float]:
        scores = (score for score in self.ranking.scores.values() if score.name in self.methods)
        return {score.dataset: _merit(score) for score in sorted(scores, key=_merit)}

    @cached_property
    def _spread(self) -> str:
        """Return what to show beside each score: "ci", "sd" or "none".

        A mean of several configs has no confidence interval.
        """
        ranking = self.ranking
        available = {
            "ci": all(len(score.config_ids) == 1 for score in ranking.scores.values()),
            "sd": any(board.design.has_several_parts for board in ranking.boards),
        }
        if ranking.is_distance or ranking.spread == "none":
            return "none"
        return next((s for s in (ranking.spread, "ci", "sd") if s and available[s]), "none")

    @cached_property
    def _has_marks(self) -> bool:
        """Return whether to star the configs that tie with the best on a data set.

        The stored tests cover all configs and the suite's metric, so they hold for no other table.
        """
        pool = self.ranking.pool
        is_whole = self.ranking.factor == CONFIG and not pool.where
        return is_whole and self._spread == "ci" and pool.metric == pool.boards[0].metric

    def _limits(self, score: LevelScore) -> tuple[float | None, float | None]:
        if len(score.config_ids) > 1 or self.ranking.is_distance:
            return None, None
        interval = self._intervals[score.config_ids[0]]
        return interval.ci_low, interval.ci_high

    def _sd(self, score: LevelScore) -> float | None:
        """Return the standard deviation over the folds in which the metric is defined."""
        by_fold = zip(*(self._fold_scores.get(each, ()) for each in score.config_ids), strict=False)
        means = [fmean(fold) for fold in by_fold if None not in fold]
        if len(means) < 2:
            return None
        centre = fmean(means)
        return sqrt(sum((mean - centre) ** 2 for mean in means) / (len(means) - 1))

    @cached_property
    def _intervals(self) -> dict[int, Interval]:
        return reads.read_intervals(self.ranking.pool)

    @cached_property
    def _fold_scores(self) -> dict[int, list[Any]]:
        return reads.read_fold_scores(self.ranking.pool)

    @cached_property
    def _leaks(self) -> set[str]:
        return read_leaking_datasets(self.ranking.boards).intersection(self.datasets)

    @cached_property
    def _critical_difference(self) -> float:
        ranking = self.ranking
        sizes = len(ranking.ranks), len(ranking.best.datasets)
        return reads.read_critical_difference(ranking.pool, *sizes)


def _merit(score: LevelScore) -> float:
    """Return a score so that higher is better, rounded as the ranks round it."""
    return round(score.direction * score.value, 9)


def paper_tables(rankings: Sequence[Ranking], top: int | None) -> list[Item]:
    return [item for ranking in rankings for item in PaperTable(ranking, top).items()]


def exact_rows(rankings: Sequence[Ranking], top: int | None = None) -> list[Row]:
    """Return the rows for CSV and JSON. Those of several designs have the same columns."""
    datasets = list(dict.fromkeys(name for ranking in rankings for name in ranking.datasets))
    return [row for each in rankings for row in PaperTable(each, top).method_rows(datasets)]
