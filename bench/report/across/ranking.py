"""What is ranked across data sets, with its scores, mean ranks and tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement

from bench.errors import BenchError
from bench.report import wording
from bench.report.document.text import listed
from bench.report.naming import numbers
from bench.report.naming.models import KINDS, ModelNames, heading
from bench.report.rows import grouped, values
from bench.results import across as reads
from bench.results.across import CONFIG, FACTORS, AdjustedTest, LevelScore, MeanRank, Pool
from bench.results.board import BASELINE, MIN_BENCHMARK_DATASETS, StoredBoard
from bench.results.picking import pick_metric, pick_name

LEVEL = 0.05
NO_STEP = "none"
SPREADS = ("ci", "sd", "none")
_NOUNS = {"outliers": "outlier filter", "calibration": "calibration method"}


@dataclass(frozen=True)
class Question:
    """The options of a comparison across data sets, with names as the user typed them."""

    metric: str | None = None  # By default the suite's.
    by: str = CONFIG
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    against: str | None = None  # By default the level with the best mean rank.
    spread: str | None = None  # One of SPREADS. By default the first that the scores have.


@dataclass(frozen=True)
class Ranking:
    """A ranking over data sets of configs, or of one kind of step, such as the models.

    `factor` says which, and the things that are ranked are its levels. The properties query the
    warehouse, so it must still be open.
    """

    pool: Pool
    factor: str = CONFIG
    against: str | None = None
    spread: str | None = None
    naming: ModelNames | None = None  # For a paper's words, in place of the suite's names.

    def by(self, factor: str) -> "Ranking":
        """Rank the same results by another factor: "config", or a step such as "model"."""
        return self if factor == self.factor else replace(self, factor=factor, against=None)

    @property
    def boards(self) -> Sequence[StoredBoard]:
        return self.pool.boards

    @property
    def datasets(self) -> list[str]:
        return values(self.boards, "dataset")

    @property
    def noun(self) -> str:
        return paper_noun(self.naming, self.factor) if self.naming else noun_for(self.factor)

    def title(self, name: str) -> str:
        """Name a config or a step inside a sentence."""
        if not self.naming:
            return name
        if self.factor == CONFIG:
            return self.naming(name, threshold=True)
        return self.naming.step(self.factor, name)

    def heading(self, name: str) -> str:
        """Name a config or a step in a table or a figure."""
        return heading(self.title(name)) if self.naming else name

    @property
    def is_distance(self) -> bool:
        """Return whether scores count by their distance from the metric's ideal value."""
        return self.boards[0].metrics[self.pool.metric].ideal is not None

    @property
    def metric_name(self) -> str:
        if self.naming and not self.is_distance:
            return numbers.metric(self.pool.metric, is_clinical=False)
        return name_of_score(self.boards[0], self.pool.metric)

    @cached_property
    def ranks(self) -> dict[str, MeanRank]:
        """Return the mean rank of each config or step that has one, by name and best first."""
        return {r.name: r for r in reads.read_mean_ranks(self.pool) if r.factor == self.factor}

    @property
    def best(self) -> MeanRank:
        return next(iter(self.ranks.values()))

    @property
    def reference(self) -> str:
        """Return the config or step against which wins, ties and losses are counted.

        By default it is the best. A paper is about the best step, rather than about using none.
        """
        return self.against or next(n for n in self.ranks if not self.naming or n != NO_STEP)

    @cached_property
    def scores(self) -> dict[tuple[str, str], LevelScore]:
        """Return the scores by name and data set, including configs that have no mean rank."""
        read = reads.read_config_scores if self.factor == CONFIG else reads.read_level_scores
        return {(r.name, r.dataset): r for r in read(self.pool) if r.factor == self.factor}

    @cached_property
    def direction(self) -> int:
        """Return 1 if a higher score is better, and -1 if a lower one is."""
        return next(iter(self.scores.values())).direction

    @cached_property
    def tests(self) -> dict[tuple[str, str], AdjustedTest]:
        return {(r.a, r.b): r for r in reads.read_tests(self.pool) if r.factor == self.factor}

    def differ(self, a: str, b: str) -> bool:
        """Return whether two configs or steps differ significantly, after Holm's adjustment."""
        test = self.tests.get((a, b))
        return test is not None and test.p_holm is not None and test.p_holm < LEVEL

    def pair(self, name: str) -> tuple[str, str]:
        """Return a config or step and the reference, in the order in which they are compared.

        A paper is about its reference, so there the wins and differences are the reference's.
        """
        return (self.reference, name) if self.naming else (name, self.reference)

    def differences(self, a: str, b: str) -> list[float]:
        """Return the score of `a` minus that of `b`, on each data set that is ranked."""
        ranked = (name for name in self.datasets if name in self.best.datasets)
        return [self.scores[a, name].value - self.scores[b, name].value for name in ranked]

    def beats(self, a: str, b: str) -> bool:
        """Return whether `a` is significantly better than `b`.

        The mean rank and the mean score can each point the other way than Wilcoxon's test. Its
        statistic is the number of pairs of differences whose sum is positive, less the negative.
        """
        if not self.differ(a, b):
            return False
        gains = [self.direction * d for each in self.differences(a, b) if (d := round(each, 9))]
        sums = [x + y for x, y in combinations_with_replacement(gains, 2)]
        return sum(total > 0 for total in sums) > sum(total < 0 for total in sums)

    @cached_property
    def matched(self) -> dict[str, list[str]]:
        """Return the levels of each other axis with which an axis's steps are compared."""
        if self.factor == CONFIG:
            return {}
        ids = {each for score in self.scores.values() for each in score.config_ids}
        used = {s.name for s in self.by(CONFIG).scores.values() if s.config_ids[0] in ids}
        rows = [row for board in self.boards for row in board.configs if row.config in used]
        return {axis: [*grouped(rows, axis)] for axis in FACTORS[1:] if axis != self.factor}

    @property
    def averaged_over(self) -> dict[str, list[str]]:
        """Return the other axes over which a step's scores are averaged, with the levels used."""
        return {axis: levels for axis, levels in self.matched.items() if levels[1:]}

    @cached_property
    def names(self) -> list[str]:
        """Return the configs or steps that have any score, best first, without the baseline."""
        names = dict.fromkeys([*self.ranks, *(name for name, _ in self.scores)])
        return [name for name in names if name != BASELINE]

    def top(self, count: int | None) -> list[str]:
        """Return the best `count` names, and always the one that the user compares against."""
        return [
            name
            for place, name in enumerate(self.names)
            if count is None or place < count or name == self.against
        ]

    @property
    def axes(self) -> list["Ranking"]:
        """Return a ranking for each kind of step that varies, such as the model or resampler.

        One that would only repeat the ranking of the configs is left out.
        """
        ranked = grouped(reads.read_mean_ranks(self.pool), "factor")
        configs = len(ranked.get(CONFIG, ()))
        return [self.by(axis) for axis in FACTORS if 0 < len(ranked.get(axis, ())) < configs]


def name_of_score(board: StoredBoard, metric: str) -> str:
    """Name what is compared across data sets: a metric, or its distance from the ideal value."""
    name, ideal = wording.metric_name(metric), board.metrics[metric].ideal
    return name if ideal is None else f"{name}'s distance from {ideal:g}"


def noun_for(factor: str) -> str:
    return _NOUNS.get(factor, factor)


def paper_noun(naming: ModelNames, factor: str = CONFIG) -> str:
    """Return a paper's noun for one of an axis's levels, or for a config."""
    return KINDS.get(factor, "pipeline" if naming.varied else "model")


def shared_designs(boards: Sequence[StoredBoard]) -> list[list[StoredBoard]]:
    """Group the data sets by validation design, and return the groups of two or more.

    Data sets that were resampled before the split are left out.
    """
    honest = grouped((board for board in boards if not board.leaky), "validation")
    return [shared for shared in honest.values() if len(shared) > 1]


def is_benchmark(boards: Sequence[StoredBoard]) -> bool:
    """Return whether so many data sets share a design that results are shown only across them."""
    return any(len(shared) >= MIN_BENCHMARK_DATASETS for shared in shared_designs(boards))


def rankings(boards: Sequence[StoredBoard]) -> list[Ranking]:
    """Rank the configs by the suite's metric, under each design that data sets share."""
    return [Ranking(Pool(shared, shared[0].metric, {})) for shared in shared_designs(boards)]


def require_shared_designs(boards: Sequence[StoredBoard]) -> list[list[StoredBoard]]:
    if not (designs := shared_designs(boards)):
        raise BenchError(
            "A comparison across data sets needs two or more under one validation design, and not "
            f"leaky. Here there is {listed([board.name for board in boards]) or 'none'}."
        )
    return designs


def answer(boards: Sequence[StoredBoard], question: Question) -> list[Ranking]:
    """Return the ranking that a user asks for, under each design that data sets share."""
    honest = [board for shared in require_shared_designs(boards) for board in shared]
    metric, factor = pick_metric(honest, question.metric), pick_factor(question.by)
    where: dict[str, list[str]] = {}
    for typed, levels in question.where.items():
        axis = pick_factor(typed)
        where.setdefault(axis, []).extend(pick_level(honest, axis, level) for level in levels)
    against = question.against and pick_level(honest, factor, question.against)
    spread = question.spread and pick_name("spread", question.spread, list(SPREADS))
    found = [
        Ranking(Pool(shared, metric, where), factor, against, spread)
        for shared in require_shared_designs([b for b in honest if metric in b.metrics])
    ]
    for ranking in found:
        _check(ranking)
    return found


def pick_factor(typed: str) -> str:
    return pick_name("axis", typed, list(FACTORS))


def pick_level(boards: Sequence[StoredBoard], factor: str, typed: str) -> str:
    """Return the stored name of the config, or of the step such as a model, that a user typed."""
    levels = {getattr(row, factor) for board in boards for row in board.configs}
    return pick_name(noun_for(factor), typed, sorted(levels))


def _check(ranking: Ranking) -> None:
    if ranking.factor != CONFIG and not ranking.ranks:
        raise BenchError(
            f"The {ranking.noun}s cannot be ranked. That needs two or more of them, with scores on "
            "two data sets and the same levels of every other axis."
        )
    if ranking.pool.where and not ranking.scores:
        raise BenchError("No config with those levels has a score. The view configs lists them.")
    if ranking.against and ranking.against not in ranking.ranks:
        raise BenchError(
            f'"{ranking.against}" has no mean rank here, so choose another {ranking.noun} to '
            f"compare against: {listed(list(ranking.ranks)) or 'none has one'}."
        )
