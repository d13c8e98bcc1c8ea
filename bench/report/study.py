"""What a short report is about: its data sets, its one config, and where that was tested."""

from dataclasses import dataclass
from functools import cached_property

from bench.report.context import BEST_FEW, SectionContext
from bench.report.rows import values
from bench.results.board import StoredBoard
from bench.results.cohorts import Cohorts, read_cohorts
from bench.results.runs import StoredRun
from bench.results.scores import Score, StoredConfig

# In the order in which they stand side by side.
TITLES = {
    "kfold": "Cross-validation",
    "bootstrap": "Bootstrap, out of bag",
    "holdout": "Holdout",
    "sites": "Left-out sites",
    "all_rows": "Main cohort",
    "temporal": "Later cohort",
    "external": "External cohort",
}
# Of those that an outcome has, with the suite's own metric first.
METRICS = (
    "roc_auc", "harrell_c", "uno_c", "average_precision", "rmse", "mae", "r2", "brier",
    "scaled_brier", "integrated_brier", "oe_ratio", "calibration_slope", "ici", "sensitivity",
    "specificity", "precision", "npv", "accuracy",
)  # fmt: skip


@dataclass(frozen=True)
class Study:
    """The results that a report covers, and the one config that it reports on."""

    run: StoredRun
    boards: list[StoredBoard]
    skipped: list[str]  # A sentence for each data set that was skipped.

    @property
    def is_clinical(self) -> bool:
        return any(board.is_clinical for board in self.boards)

    @cached_property
    def contexts(self) -> list[SectionContext]:
        """Return a context for each data set and validation design, for the supplement.

        Only a data set's first design gets every figure.
        """
        firsts = {board.dataset: board for board in reversed(self.boards)}
        return [SectionContext(board, firsts[board.dataset] is board) for board in self.boards]

    @cached_property
    def datasets(self) -> dict[str, list[SectionContext]]:
        """Return the contexts by data set, without those that were resampled before the split."""
        found: dict[str, list[SectionContext]] = {}
        for context in self.contexts:
            if not context.board.leaky:
                found.setdefault(context.board.dataset, []).append(context)
        return found

    @cached_property
    def cohorts(self) -> dict[str, Cohorts]:
        return {name: read_cohorts([c.board for c in each]) for name, each in self.datasets.items()}

    @cached_property
    def configs(self) -> list[StoredConfig]:
        """Return the configs that were run, sorted by name, once for each data set and design."""
        rows = (row for board in self.boards for row in board.configs if row.status != "skipped")
        return sorted(rows, key=lambda row: (row.config, row.dataset))

    @cached_property
    def deciding(self) -> SectionContext | None:
        """Return the validation design whose winner is reported, or None for several data sets.

        A design that chose its winner without the test rows is preferred, and external validation
        most of all. Otherwise it is the suite's first.
        """
        if len(self.datasets) != 1:
            return None
        ranked = [c for each in self.datasets.values() for c in each if c.board.winner and c.ranked]
        chosen = [c for c in ranked if c.board.winner and c.board.winner.preselected]
        places = {"external": 0, "temporal": 1}
        chosen.sort(key=lambda context: places.get(context.board.design.kind, len(places)))
        return next(iter(chosen or ranked), None)

    @property
    def config(self) -> str:
        """Return the name of the config that the report is about."""
        assert self.deciding
        return self.deciding.subject[0]

    @property
    def stored_config(self) -> StoredConfig:
        """Return the stored record of the config that the report is about, with all its steps."""
        return next(row for row in self.configs if row.config == self.config)

    @cached_property
    def tested(self) -> list[SectionContext]:
        """Return the validation designs that scored the reported config, internal ones first."""
        if not (deciding := self.deciding):
            return []
        scores = deciding.in_order(c.config for c in deciding.board.configs if c.is_score)[:1]
        pairs = sorted(deciding.board.contrasts, key=lambda pair: self.config not in pair)
        declared = [name for pair in pairs for name in pair if deciding.in_order([name])]
        shown = tuple(deciding.distinct([self.config, *scores, *declared]))[:BEST_FEW]
        boards = [
            context.board
            for context in self.datasets[deciding.board.dataset]
            if self.config in values(context.ranked, "config")
        ]
        contexts = []
        for kind, title in TITLES.items():
            of_kind = [board for board in boards if board.design.kind == kind]
            for board in of_kind:
                name = f"{title} ({board.validation})" if len(of_kind) > 1 else title
                contexts.append(SectionContext(board, in_full=True, title=name, reported=shown))
        return contexts

    @property
    def panels(self) -> list[SectionContext]:
        """Return the one or two validation designs that the opening and the figures show.

        One of them is the design that chose the reported config.
        """
        if not self.deciding:
            return []
        board = self.deciding.board
        other = self.tested[0] if self.tested[-1].board is board else self.tested[-1]
        return [each for each in self.tested if each is other or each.board is board]

    def scores(self, board: StoredBoard) -> list[Score]:
        """Return the reported config's scores on one data set and design, without undefined ones.

        If the study reports no single config, or the data set is leaky, they are those of its
        winner.
        """
        winner = [board.winner.config] if board.winner else []
        configs = [self.config] if self.deciding and not board.leaky else winner
        return [score for score in board.scores(configs) if score.estimate is not None]

    @property
    def metrics(self) -> list[str]:
        """Return the metrics that the manuscript shows for the reported config."""
        have = {row.metric for context in self.tested for row in self.scores(context.board)}
        board = self.tested[0].board
        declared = [name for name, each in board.metrics.items() if each.definition]
        wanted = dict.fromkeys([board.metric, *declared, *METRICS])
        return [metric for metric in wanted if metric in have]

    @property
    def recalibrations(self) -> list[str]:
        """Return the methods by which existing scores were recalibrated."""
        return sorted({row.calibration for row in self.configs if row.is_score} - {"none"})

    def score(self, board: StoredBoard, metric: str) -> Score | None:
        return next((r for r in self.scores(board) if r.metric == metric and r.is_primary), None)
