"""Tune each config, and learn its ensemble, calibration and threshold, for each test fold.

All of these use only inner predictions: out-of-fold predictions of that fold's training rows.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from bench.decide.calibration import calibrate
from bench.decide.conformal import learn_limits
from bench.decide.ensembles import Stack, Vote, best_members, vote_of
from bench.decide.greedy import MAX_MEMBERS, Selection, select
from bench.decide.inner import FoldFailed, InnerPredictions, OutOfFold, result_of
from bench.decide.predictor import Recipe, clipped
from bench.decide.stacking import outer_stack_fit, stack_table
from bench.decide.thresholds import choose_threshold
from bench.decide.tuning import Tuning, tune
from bench.engine.store import Store
from bench.metrics import Metric
from bench.plan.board import Board
from bench.plan.configs import Config, Member
from bench.plan.fits import Fit, deciding_part
from bench.plan.parts import Part

# The cache of inner predictions is cleared beyond this many rows, which only large tables reach.
_MAX_ROWS_KEPT = 10_000_000


@dataclass(frozen=True, eq=False)
class Decision:
    """What was learnt for one config and test fold, from its hyperparameters to its threshold."""

    members: list[Tuning]
    final: Tuning | None  # The model on top of a stack.
    recipe: Recipe
    inner: OutOfFold | None  # The config's own inner predictions, where it has them.


@dataclass(eq=False)
class Decider:
    """Tunes configs, and learns their ensembles, calibration and thresholds, on training rows.

    One decider serves one board, which is a data set under one validation design.
    """

    board: Board
    store: Store
    _tunings: dict[tuple[Member, str], Tuning | str] = field(default_factory=dict)  # Or a failure.
    _inner: dict[Part, InnerPredictions] = field(default_factory=dict)

    @cached_property
    def metric(self) -> Metric:
        return self.board.inputs.outcome.metrics[self.board.suite.metric]

    def members(self, config: Config, part: Part) -> list[Tuning]:
        """Return the config's models for one test fold, each with its tuned hyperparameters."""
        if config.is_greedy:
            return self._selection(config, part).members
        if config.combination and config.combination.top:
            return best_members(self._pool(config, part), config.combination, self.metric)
        scored = config.decides_on_members or part.has_validation
        return [
            self._tune(self.inner(config, part), m) if scored or m.is_tuned else Tuning(m)
            for m in config.members
        ]

    def decide(self, config: Config, part: Part) -> Decision:
        """Tune the config, and learn its ensemble, calibration and threshold, for one test fold.

        Raises `FoldFailed` if a fit that this needs has failed.
        """
        members, final, inner, calibrator = self.members(config, part), None, None, None
        join: Vote | Stack
        if config.final:
            stacked, final = self._stack(config, part)
            join = Stack(stacked.inputs, final.pipeline)
            inner = stacked.out_of_fold(final.pipeline) if final.scores else None
        elif config.is_greedy:
            selection = self._selection(config, part)
            join = Vote(weights=selection.weights)
            first = self.inner(config, part).out_of_fold(members[0].pipeline)
            inner = replace(first, outputs=selection.outputs)
        else:
            join = vote_of(members, config, self.metric)
            if all(member.scores for member in members):
                each = [self.inner(config, part).out_of_fold(m.pipeline) for m in members]
                inner = replace(each[0], outputs=join([one.outputs for one in each]))
        if inner and config.calibration != "none":
            learn = partial(calibrate, config.calibration)
            calibrator, inner = learn(inner), replace(inner, outputs=inner.cross_fitted(learn))
        has_threshold = not self.board.inputs.outcome.refuses("threshold")
        threshold = config.threshold.value if has_threshold else None
        if inner and config.threshold.is_learnt:
            threshold = choose_threshold(config.threshold, inner)
        pipelines = tuple(member.pipeline for member in members)
        floor, limits = None, None
        if config.has_limits:
            floor = self.board.inputs.outcome[part.outer.train.rows].floor
        if inner and config.has_limits:
            inner = replace(inner, outputs=clipped(inner.outputs, floor))
            limits = learn_limits(inner, floor)
        recipe = Recipe(part.outer.train, pipelines, join, calibrator, threshold, floor, limits)
        return Decision(members, final, recipe, inner)

    def inner(self, config: Config, part: Part) -> InnerPredictions:
        """Return the out-of-fold predictions of a test fold's training rows, to decide on."""
        part = deciding_part(config, part)
        if part not in self._inner:
            if len(self._inner) * len(self.board.inputs.outcome) > _MAX_ROWS_KEPT:
                self._inner.clear()
            board = self.board
            self._inner[part] = InnerPredictions(self.store, board.inputs, part, board.for_tuning)
        return self._inner[part]

    def member_fits(self, config: Config, part: Part) -> list[Fit]:
        """Return the fits that predict a test fold: one for each tuned model of the config."""
        return [Fit(self.board.inputs, part.outer, m.pipeline) for m in self.members(config, part)]

    def stack_inner_fits(self, config: Config, part: Part) -> list[Fit]:
        """Return the fits that cross-validate a stack's final model within the training rows.

        There are none unless its tuning, calibration, threshold or validation score needs them.
        """
        if not config.final or not _scores_stack(config, part):
            return []
        stacked = self._stacked(config, part)
        return [fit for candidate in config.final.candidates for fit in stacked.fits(candidate)]

    def stack_outer_fits(self, config: Config, part: Part) -> list[Fit]:
        """Return the fit of a stack's final model that predicts the test rows.

        It is trained on the base models' out-of-fold predictions of the training rows, and is
        applied to their predictions of the test rows.
        """
        if not config.final:
            return []
        stacked, final = self._stack(config, part)
        outer = [result_of(self.store, fit).outputs for fit in self.member_fits(config, part)]
        return [outer_stack_fit(stacked.inputs, outer, final.pipeline)]

    def lost_candidates(self) -> Iterator[str]:
        """Yield the reason for each tuning candidate that was dropped after a failed fit."""
        for tuning in self._tunings.values():
            yield from tuning.lost if isinstance(tuning, Tuning) else ()

    def _tune(self, inner: InnerPredictions, member: Member) -> Tuning:
        if (key := (member, inner.key)) not in self._tunings:
            try:
                self._tunings[key] = tune(inner, member, self.metric)
            except FoldFailed as failure:
                self._tunings[key] = str(failure)
        if isinstance(tuning := self._tunings[key], str):
            raise FoldFailed(tuning)
        return tuning

    def _pool(self, config: Config, part: Part) -> list[Tuning]:
        """Tune each model that an ensemble can choose from, and return those that did not fail."""
        pool, inner = [], self.inner(config, part)
        for member in config.members:
            with suppress(FoldFailed):
                pool.append(self._tune(inner, member))
        return pool or [self._tune(inner, config.members[0])]  # Which raises its failure.

    def _selection(self, config: Config, part: Part) -> Selection:
        assert config.combination
        most = config.combination.top or MAX_MEMBERS
        return select(self.board, self.inner(config, part), self._pool(config, part), most)

    def _stack(self, config: Config, part: Part) -> tuple[InnerPredictions, Tuning]:
        assert config.final
        stacked, scored = self._stacked(config, part), _scores_stack(config, part)
        return stacked, self._tune(stacked, config.final) if scored else Tuning(config.final)

    def _stacked(self, config: Config, part: Part) -> InnerPredictions:
        pipelines = [member.pipeline for member in self.members(config, part)]
        return stack_table(self.board, self.inner(config, part), pipelines)


def _scores_stack(config: Config, part: Part) -> bool:
    """Return whether a stack's own out-of-fold predictions are needed, to decide or to report."""
    tuned = config.final is not None and config.final.is_tuned
    return tuned or config.learns_mapping or part.has_validation
