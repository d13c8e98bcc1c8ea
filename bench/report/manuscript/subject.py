"""What the manuscript on one data set is about: one model, its cohorts and its validations."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bench.report.context import SectionContext
from bench.report.naming import numbers
from bench.report.naming.data import DataNames
from bench.report.naming.grammar import opening, spelled
from bench.report.naming.models import ModelNames
from bench.report.study import Study
from bench.results.cohorts import Cohort, Cohorts, read_tested_size
from bench.results.runs import StoredDataset
from bench.results.scores import Winner

MAX_WORDS_OF_A_NAME = 6
MIN_EVENTS = 100  # For a validation whose estimates are reasonably precise.
SETTINGS = {
    "kfold": "in cross-validation",
    "bootstrap": "in bootstrap validation",
    "holdout": "in the held-out data",
    "sites": "in internal–external cross-validation",
    "temporal": "in the later cohort",
    "external": "in the external cohort",
    "all_rows": "in the main cohort",
}
_IN_THE_OUTCOMES_UNIT = ("rmse", "mae", "mean_error")


class Estimate(NamedTuple):
    """A value with its 95% confidence interval."""

    value: float
    low: float | None
    high: float | None

    def excludes(self, null: float) -> bool:
        return self.low is not None and self.high is not None and not self.low <= null <= self.high


def where(context: SectionContext) -> str:
    """Say in which validation a result was found, as in "in the external cohort"."""
    return SETTINGS[context.board.design.kind]


@dataclass(frozen=True)
class Subject:
    """A study of one data set, with the names that its manuscript uses."""

    study: Study

    @cached_property
    def main(self) -> SectionContext:
        """Return the validation that the abstract reports: that on a second cohort, if any."""
        panels, deciding = self.study.panels, self.study.deciding
        if panels[-1].board.design.kind in ("external", "temporal"):
            return panels[-1]
        return next(each for each in panels if deciding and each.board is deciding.board)

    @property
    def data(self) -> StoredDataset:
        return self.main.board.data

    @property
    def names(self) -> DataNames:
        return self.main.names

    @property
    def models(self) -> ModelNames:
        return self.main.models

    @property
    def cohorts(self) -> Cohorts:
        return self.study.cohorts[self.data.dataset]

    @property
    def winner(self) -> Winner:
        """Return the reported config's record on the board that chose it."""
        assert self.study.deciding and self.study.deciding.board.winner
        return self.study.deciding.board.winner

    @property
    def is_clinical(self) -> bool:
        return self.study.is_clinical

    @property
    def people(self) -> str:
        return self.main.people

    @property
    def model(self) -> str:
        """Name the reported config."""
        return self.name(self.study.config)

    def setting(self, context: SectionContext | None = None) -> str:
        """Return words such as " in the external cohort", or "" if there is only one validation."""
        return f" {where(context or self.main)}" if self.study.tested[1:] else ""

    def starting(self, clause: str, context: SectionContext | None = None) -> str:
        """Start a sentence with its validation, if there are several, and then with `clause`."""
        return opening(", ".join(filter(None, [self.setting(context).strip(), clause])))

    def name(self, config: str, metric: str | None = None) -> str:
        """Name a config for a sentence or a caption. A long name of the reported one is avoided."""
        name = self.full_name(config, metric)
        if config != self.study.config or len(name.split()) <= MAX_WORDS_OF_A_NAME:
            return name
        if len(self.candidates) == 1:
            return "the model"
        return f"the {'primary' if self.winner.is_primary_model else 'selected'} model"

    def full_name(self, config: str, metric: str | None = None) -> str:
        """Name a config, with its threshold only if that matters to the metric."""
        return self.models(config, threshold=self.reads_threshold(metric))

    def reads_threshold(self, metric: str | None = None) -> bool:
        """Return whether a metric, by default the suite's, depends on the threshold."""
        board = self.main.board
        return board.metrics[metric or board.metric].reads == "calls"

    @cached_property
    def candidates(self) -> list[str]:
        """Return one config for each model that was compared, the reported one first.

        Configs that differ only in their threshold are one model, unless they are ranked by it.
        """
        assert self.study.deciding
        firsts: dict[str, str] = {}
        for row in self.study.deciding.ranked:
            firsts.setdefault(self.full_name(row.config), row.config)
        return list(firsts.values())

    def estimate(self, context: SectionContext, metric: str) -> Estimate | None:
        """Return the reported config's score, or None if it has none."""
        score = self.study.score(context.board, metric)
        if score is None or score.estimate is None:
            return None
        return Estimate(score.estimate, score.ci_low, score.ci_high)

    def unit(self, metric: str) -> str:
        return self.names.unit(self.data.target) if metric in _IN_THE_OUTCOMES_UNIT else ""

    def metric(self, metric: str) -> str:
        return numbers.metric(metric, self.is_clinical)

    def stated(self, metric: str, estimate: Estimate) -> str:
        """Write a score for a sentence, as in "an AUC of 0.69 (95% CI 0.59 to 0.80)"."""
        value = numbers.with_ci(*estimate, self.unit(metric))
        return f"{numbers.a_metric(metric, self.is_clinical)} of {value}"

    @property
    def beats_baseline(self) -> bool:
        """Return False if the model is not significantly better than one without predictors."""
        rows = self.main.board.leaderboard
        return not any(r.beats_baseline is False for r in rows if r.config == self.study.config)

    @property
    def scarce(self) -> str:
        """Say what the main validation had too few of, as in "26 events", or return ""."""
        if not self.data.predicts_risk:
            return ""
        tested = read_tested_size(self.main.board)
        count, noun = min((tested.events, "event"), (tested.rows - tested.events, "non-event"))
        return spelled(count, noun) if count < MIN_EVENTS else ""

    def size(self, cohort: Cohort) -> str:
        return self.cohorts.size(cohort)

    def cohort_name(self, cohort: Cohort) -> str:
        """Name one of two cohorts, as in "the development cohort"."""
        is_developed = any(row.is_trained for row in self.study.configs)
        name = "main" if cohort.name == "Development" and not is_developed else cohort.name.lower()
        return f"the {name} cohort"
