"""Which configs of a board are explained."""

from dataclasses import dataclass, field

import numpy as np

from bench.arrays import Floats
from bench.decide.metrics import LOWER_IS_BETTER, Scorer, score_counts
from bench.decide.results import ConfigResult, Predictions
from bench.plan.configs import BASELINE, Config
from bench.plan.plan import BoardPlan

TOP = 3
_PREDICTIONS_AT_ONCE = 1_000_000
_TIE = 9  # As on the leaderboard, estimates that agree to this many decimals are equal.


@dataclass(eq=False)
class Choice:
    """Is shown each config's result as it is recorded, and keeps only its estimate."""

    board: BoardPlan
    pools_counts: bool  # Whether the suite's metric is a proportion over all folds together.
    _merits: dict[str, float] = field(default_factory=dict)
    _waiting: dict[str, list[Predictions]] = field(default_factory=dict)

    def see(self, result: ConfigResult) -> ConfigResult:
        tests = [fold.test for fold in result.folds if fold.test]
        if self.board.layout.suite.explain and len(tests) == len(self.board.parts):
            self._waiting[result.name] = tests
            if len(self._waiting) * sum(len(test.rows) for test in tests) > _PREDICTIONS_AT_ONCE:
                self._score_waiting()
        return result

    def configs(self) -> list[Config]:
        """Best first. A config without a score in every fold is never among them."""
        settings = self.board.layout.suite.explain
        if settings is None:
            return []
        self._score_waiting()
        ranked = sorted(self._merits, key=lambda name: -self._merits[name])
        models = [name for name in ranked if name != BASELINE]
        top = None if settings.all_configs else settings.top or (0 if settings.configs else TOP)
        wanted = {*models[:top], *(settings.configs or ())}
        by_name = {config.name: config for config in self.board.configs}
        return [by_name[name] for name in ranked if name in wanted]

    @np.errstate(invalid="ignore", divide="ignore")
    def _score_waiting(self) -> None:
        if not self._waiting:
            return
        metric = self.board.layout.suite.metric
        scorers = [self._scorer(tests) for tests in zip(*self._waiting.values(), strict=True)]
        estimates: Floats
        if self.pools_counts:
            estimates = score_counts(metric, np.sum([each.confusion for each in scorers], axis=0))
        else:
            folds = np.array([each.score(metric) for each in scorers])
            estimates = np.nansum(folds, axis=0) / (~np.isnan(folds)).sum(axis=0)
        merits = (-estimates if metric in LOWER_IS_BETTER else estimates)[:, 0].round(_TIE)
        self._merits |= zip(self._waiting, np.nan_to_num(merits, nan=-np.inf), strict=True)
        self._waiting.clear()

    def _scorer(self, tests: tuple[Predictions, ...]) -> Scorer:
        return Scorer(
            self.board.inputs.labels[tests[0].rows],
            np.array([test.probabilities for test in tests]),
            np.array([test.predicted for test in tests]),
        )
