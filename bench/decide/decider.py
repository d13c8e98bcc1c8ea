"""All decisions of one board, from inner predictions to a recipe for each config and part."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bench.arrays import Ints
from bench.decide.calibration import calibrate
from bench.decide.ensembles import Vote, best_members, stack_features, vote_of
from bench.decide.inner import FoldFailed, InnerView, OutOfFold
from bench.decide.predictor import Recipe, Stack
from bench.decide.thresholds import choose_threshold
from bench.decide.tuning import Tuning, tune
from bench.engine.store import Store
from bench.errors import SuiteError
from bench.plan.board import Board
from bench.plan.configs import Config, Member
from bench.plan.designs import inner_split
from bench.plan.fits import Fit, deciding_part
from bench.plan.parts import TEST, InnerFold, Part, RowSet, Split, leave_each_out
from bench.steps.inputs import Inputs

# Enough for every part of a usual design, without holding a large table's rows for each.
_MOST_ROWS_VIEWED = 10_000_000


@dataclass(frozen=True, eq=False)
class Decision:
    picks: list[Tuning]
    final: Tuning | None  # The model on top of a stack.
    recipe: Recipe
    inner: OutOfFold | None  # The config's own inner predictions, where it has them.


@dataclass(eq=False)
class Decider:
    board: Board
    store: Store
    _picks: dict[tuple[Member, Part | str], Tuning | FoldFailed] = field(default_factory=dict)
    _views: dict[Part, InnerView] = field(default_factory=dict)

    @property
    def metric(self) -> str:
        return self.board.suite.metric

    def stack_inner_fits(self) -> Iterator[Fit]:
        """Stacks are cross-fitted over the inner parts, where that is needed."""

        def fits(config: Config, part: Part) -> list[Fit]:
            final = config.combination and config.combination.final
            if not final or not _looks_at_stack(config, part):
                return []
            view = self._stack_view(config, part)
            return [fit for candidate in final.candidates for fit in view.fits(candidate)]

        return self.for_each_fold(fits)

    def for_each_fold(self, fits: Callable[[Config, Part], list[Fit]]) -> Iterator[Fit]:
        for config in self.board.runnable:
            for part in self.board.parts:
                with suppress(FoldFailed):
                    yield from fits(config, part)

    def picks(self, config: Config, part: Part) -> list[Tuning]:
        """The members that take part, each at its chosen parameters."""
        part = deciding_part(config, part)
        scored = config.decides_on_members or part.has_validation

        def pick(member: Member) -> Tuning:
            if scored or member.is_tuned:
                return self._tuned(self.view(part), member, part)
            return Tuning(member)

        if not (config.combination and config.combination.top):
            return [pick(member) for member in config.members]
        pool = []
        for member in config.members:
            with suppress(FoldFailed):
                pool.append(pick(member))
        return best_members(pool or [pick(config.members[0])], config.combination, self.metric)

    def stack(self, config: Config, part: Part) -> tuple[InnerView, Tuning]:
        assert config.combination and config.combination.final
        part = deciding_part(config, part)
        view, final = self._stack_view(config, part), config.combination.final
        if not _looks_at_stack(config, part):
            return view, Tuning(final)
        return view, self._tuned(view, final, f"{view.inputs.key}{id(part)}")

    def decide(self, config: Config, part: Part) -> Decision:
        """Raises FoldFailed when an inner fit that it needs has failed."""
        part = deciding_part(config, part)
        picks, final, inner = self.picks(config, part), None, None
        join: Vote | Stack = Vote()
        if config.combination and config.combination.final:
            view, final = self.stack(config, part)
            join = Stack(view.inputs, final.pipeline)
            inner = view.out_of_fold(final.pipeline) if final.scores else None
        else:
            vote = Vote()
            if config.combination:
                join = vote = vote_of(picks, config.members, config.combination, self.metric)
            if all(pick.scores for pick in picks):
                each = [self.view(part).out_of_fold(pick.pipeline) for pick in picks]
                inner = replace(each[0], outputs=vote([one.outputs for one in each]))
        calibrator = None
        if inner and config.calibration != "none":
            calibrator = calibrate(config.calibration, inner)
            cross_fitted = inner.cross_fitted(partial(calibrate, config.calibration))
            inner = replace(inner, outputs=cross_fitted)
        threshold = (
            None if self.board.inputs.outcome.refuses("threshold") else config.threshold.value
        )
        if inner and config.threshold.is_learnt:
            threshold = choose_threshold(config.threshold, inner)
        members = tuple(pick.pipeline for pick in picks)
        recipe = Recipe(part.outer.train, members, join, calibrator, threshold)
        return Decision(picks, final, recipe, inner)

    def view(self, part: Part) -> InnerView:
        if part not in self._views:
            if len(self._views) * len(self.board.inputs.outcome) > _MOST_ROWS_VIEWED:
                self._views.clear()
            self._views[part] = InnerView(self.store, self.board.inputs, part)
        return self._views[part]

    def lost_candidates(self) -> Iterator[str]:
        """A reason for each candidate that lost because one of its inner fits failed."""
        for pick in self._picks.values():
            yield from pick.lost if isinstance(pick, Tuning) else ()

    def _tuned(self, view: InnerView, member: Member, place: Part | str) -> Tuning:
        if (member, place) not in self._picks:
            try:
                self._picks[member, place] = tune(view, member, self.metric)
            except FoldFailed as failure:
                self._picks[member, place] = failure.with_traceback(None)
        pick = self._picks[member, place]
        if isinstance(pick, FoldFailed):
            raise FoldFailed(*pick.args)
        return pick

    def _stack_view(self, config: Config, part: Part) -> InnerView:
        """The members' inner predictions as a table of their own. It holds no test row."""
        part = deciding_part(config, part)
        base, inputs = self.view(part), self.board.inputs
        each = [base.out_of_fold(pick.pipeline) for pick in self.picks(config, part)]
        features = stack_features([one.outputs for one in each], inputs.outcome.free)
        table = Inputs.of(features, each[0].outcome, inputs.seed)
        count = len(features)
        everything = RowSet.of(np.arange(count), count)

        def find_inner() -> list[InnerFold]:
            inner_folds = each[0].folds if each[0].folds.any() else self._subdivide(part)
            folds = [
                RowSet.of(np.flatnonzero(inner_folds == k), count) for k in np.unique(inner_folds)
            ]
            return leave_each_out(everything, folds)

        nothing = RowSet.of(np.arange(0), count)
        whole = Part(
            part.repeat, part.fold, part.name, Split(everything, {TEST: nothing}), find_inner
        )
        return replace(base, inputs=table, part=whole)

    def _subdivide(self, part: Part) -> Ints:
        """Inner parts within a lone validation part, as a stack's own predictions would flatter."""
        try:
            inner_folds = inner_split(self.board, part.inner[0].held_out)
        except SuiteError as error:
            raise FoldFailed(
                f"the validation part is too small for a stack: {error.message}"
            ) from None
        rows = self.view(part).rows
        return np.asarray(np.argmax([np.isin(rows, p.held_out.rows) for p in inner_folds], axis=0))


def _looks_at_stack(config: Config, part: Part) -> bool:
    tuned = config.combination and config.combination.final and config.combination.final.is_tuned
    learns = config.calibration != "none" or config.threshold.is_learnt
    return bool(tuned or learns or part.has_validation)
