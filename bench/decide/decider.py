"""All decisions of one board, from inner predictions to a recipe for each config and part."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bench.arrays import Ints
from bench.decide.calibration import calibrate
from bench.decide.ensembles import Vote, best_members, stack_features, vote_of
from bench.decide.evidence import Evidence, FoldFailed, InnerView
from bench.decide.predictor import Recipe, Stack
from bench.decide.thresholds import choose_threshold
from bench.decide.tuning import Pick, tune
from bench.engine.store import Store
from bench.errors import SuiteError
from bench.plan.configs import Config, Member
from bench.plan.fits import Fit, deciding_part
from bench.plan.parts import Part, Piece, RowSet, Split, leave_each_out
from bench.plan.plan import BoardPlan
from bench.steps.inputs import Inputs

# Enough for every part of a usual design, without holding a large table's rows for each.
_MOST_ROWS_VIEWED = 10_000_000


@dataclass(frozen=True, eq=False)
class Decision:
    picks: list[Pick]
    final: Pick | None  # The model on top of a stack.
    recipe: Recipe
    evidence: Evidence | None  # The config's own inner predictions, where it has them.


@dataclass(eq=False)
class Decider:
    board: BoardPlan
    store: Store
    _picks: dict[tuple[Member, Part | str], Pick | FoldFailed] = field(default_factory=dict)
    _views: dict[Part, InnerView] = field(default_factory=dict)

    @property
    def metric(self) -> str:
        return self.board.layout.suite.metric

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

    def picks(self, config: Config, part: Part) -> list[Pick]:
        """The members that take part, each at its chosen parameters."""
        part = deciding_part(config, part)
        scored = config.decides_on_members or part.has_validation

        def pick(member: Member) -> Pick:
            if scored or member.is_tuned:
                return self._tuned(self.view(part), member, part)
            return Pick(member)

        if not (config.combination and config.combination.top):
            return [pick(member) for member in config.members]
        pool = []
        for member in config.members:
            with suppress(FoldFailed):
                pool.append(pick(member))
        return best_members(pool or [pick(config.members[0])], config.combination, self.metric)

    def stack(self, config: Config, part: Part) -> tuple[InnerView, Pick]:
        assert config.combination and config.combination.final
        part = deciding_part(config, part)
        view, final = self._stack_view(config, part), config.combination.final
        if not _looks_at_stack(config, part):
            return view, Pick(final)
        return view, self._tuned(view, final, f"{view.inputs.key}{id(part)}")

    def decide(self, config: Config, part: Part) -> Decision:
        """Raises FoldFailed when an inner fit that it needs has failed."""
        part = deciding_part(config, part)
        picks, final, evidence = self.picks(config, part), None, None
        join: Vote | Stack = Vote()
        if config.combination and config.combination.final:
            view, final = self.stack(config, part)
            join = Stack(view.inputs, final.pipeline)
            evidence = view.evidence(final.pipeline) if final.scores else None
        else:
            vote = Vote()
            if config.combination:
                join = vote = vote_of(picks, config.members, config.combination, self.metric)
            if all(pick.scores for pick in picks):
                each = [self.view(part).evidence(pick.pipeline) for pick in picks]
                evidence = each[0].with_probabilities(vote([one.probabilities for one in each]))
        calibrator = None
        if evidence and config.calibration != "none":
            calibrator = calibrate(config.calibration, evidence)
            cross_fitted = evidence.cross_fitted(partial(calibrate, config.calibration))
            evidence = evidence.with_probabilities(cross_fitted)
        threshold = config.threshold.value if self.board.inputs.classes == 2 else None
        if evidence and config.threshold.is_learnt:
            threshold = choose_threshold(config.threshold, evidence)
        members = tuple(pick.pipeline for pick in picks)
        recipe = Recipe(part.outer.train, members, join, calibrator, threshold)
        return Decision(picks, final, recipe, evidence)

    def view(self, part: Part) -> InnerView:
        if part not in self._views:
            if len(self._views) * len(self.board.inputs.labels) > _MOST_ROWS_VIEWED:
                self._views.clear()
            self._views[part] = InnerView(self.store, self.board.inputs, part)
        return self._views[part]

    def lost_candidates(self) -> Iterator[str]:
        """A reason for each candidate that lost because one of its inner fits failed."""
        for pick in self._picks.values():
            yield from pick.lost if isinstance(pick, Pick) else ()

    def _tuned(self, view: InnerView, member: Member, place: Part | str) -> Pick:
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
        each = [base.evidence(pick.pipeline) for pick in self.picks(config, part)]
        features = stack_features([one.probabilities for one in each])
        table = Inputs.of(features, each[0].labels, inputs.classes, inputs.seed)
        count = len(features)
        everything = RowSet.of(np.arange(count), count)

        def find_inner() -> list[Piece]:
            pieces = each[0].pieces if each[0].pieces.any() else self._subdivide(part)
            folds = [RowSet.of(np.flatnonzero(pieces == k), count) for k in np.unique(pieces)]
            return leave_each_out(everything, folds)

        nothing = RowSet.of(np.arange(0), count)
        whole = Part(part.repeat, part.fold, part.name, Split(everything, (nothing,)), find_inner)
        return replace(base, inputs=table, part=whole)

    def _subdivide(self, part: Part) -> Ints:
        """Inner parts within a lone validation part, as a stack's own predictions would flatter."""
        try:
            pieces = self.board.layout.inner_split(part.inner[0].held_out)
        except SuiteError as error:
            raise FoldFailed(
                f"the validation part is too small for a stack: {error.message}"
            ) from None
        rows = self.view(part).rows
        return np.asarray(np.argmax([np.isin(rows, p.held_out.rows) for p in pieces], axis=0))


def _looks_at_stack(config: Config, part: Part) -> bool:
    tuned = config.combination and config.combination.final and config.combination.final.is_tuned
    learns = config.calibration != "none" or config.threshold.is_learnt
    return bool(tuned or learns or part.has_validation)
