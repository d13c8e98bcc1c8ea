"""One validation design over several data sets: each config's scores, and its mean rank."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from bench.errors import BenchError
from bench.report import ranking, wording
from bench.report.document.prose import Item
from bench.report.document.tables import Numeral, distinct
from bench.report.document.text import listed
from bench.report.rows import Columns, Row, cell, displayed, grouped, values
from bench.results.board import BASELINE, StoredBoard
from bench.results.comparisons import MeanRank, read_mean_ranks
from bench.results.data import read_leaking_datasets
from bench.results.scores import LeaderboardRow

_OWN = ("validation", "metric", "config", "mean_rank", "critical_difference")
_OF_A_DATA_SET = {"": "estimate", "_low": "ci_low", "_high": "ci_high"}


@dataclass(frozen=True)
class Across:
    """The boards that share a validation design, as one table of configs by data sets."""

    boards: Sequence[StoredBoard]
    ranks: dict[str, list[MeanRank]]  # Those of the configs, models and resamplers, best first.
    scores: dict[tuple[str, str], LeaderboardRow]  # By config and data set.
    configs: list[str]  # All that the suite declares, with or without a score.
    leaks: set[str]  # The data sets that keep a feature which gives the outcome away.

    @property
    def ranked(self) -> list[MeanRank]:
        return self.ranks.get("config", [])

    def rows(self, top: int | None = None, datasets: Sequence[str] = ()) -> list[Row]:
        """Return a row for each config, best first, with three columns for each data set."""
        first, ranked = self.boards[0], {row.name: row for row in self.ranked}
        configs = dict.fromkeys([*ranked, *(config for config, _ in self.scores)])
        head = [config for config in configs if config != BASELINE][:top]
        places = [(d, end) for d in datasets or _names(self.boards) for end in _OF_A_DATA_SET]
        names = distinct([*_OWN, *(dataset + end for dataset, end in places)])
        rows = []
        for config in [*head, BASELINE] if BASELINE in configs else head:
            cells: list[object] = [first.validation, first.metric, config]
            cells += [getattr(ranked.get(config), name, None) for name in _OWN[3:]]
            for dataset, end in places:
                cells.append(getattr(self.scores.get((config, dataset)), _OF_A_DATA_SET[end], None))
            rows.append(Row(**dict(zip(names, cells, strict=True))))
        return rows

    @property
    def columns(self) -> Columns:
        names = _names(self.boards)
        cells = [cell("config"), cell("mean_rank", partial(wording.number, digits=2))]
        cells += [partial(self._score, dataset) for dataset in names]
        marked = [f"{name} (leaky)" if name in self.leaks else name for name in names]
        return dict(zip(distinct(["Config", "Mean rank", *marked]), cells, strict=True))

    def _score(self, dataset: str, row: Row) -> Numeral:
        if (score := self.scores.get((row.config, dataset))) is None:
            return wording.NO_VALUE
        mark = ranking.TIED if score.tied_with_best else " "
        return Numeral(ranking.estimate_cell(score) + mark)

    @property
    def title(self) -> str:
        protocols = listed(list(dict.fromkeys(board.design.protocol for board in self.boards)))
        return (
            f"{wording.metric_heading(self.boards[0].metric)} (95% CI) on "
            f"{len(self.boards)} data sets, by {protocols}."
        )

    @property
    def note(self) -> str:
        note = (
            f"{ranking.TIED} marks each data set's best config and those that are not "
            "significantly worse, allowing for all rivals. Rank 1 is the best. The baseline has no "
            "mean rank."
        )
        if self.leaks:
            note += " A leaky data set keeps a feature that may reveal the outcome."
        return note

    @property
    def finding(self) -> str:
        if not (ranked := self.ranked):
            return "There are no mean ranks: they need two configs that share two data sets."
        best = ranked[0]
        leaders = [row.name for row in ranked if row.mean_rank == best.mean_rank]
        far = [
            row.name for row in ranked if row.mean_rank - best.mean_rank > best.critical_difference
        ]
        return (
            f"Of {len(ranked):,} configs, {listed(leaders)} {'share' if leaders[1:] else 'has'} "
            f"the best mean rank over {best.datasets} data sets, {best.mean_rank:.2f}. "
            f"{friedman(ranked)} Nemenyi's critical difference is {best.critical_difference:.2f}, "
            f"and {listed(far) or 'none'} {'are' if far[1:] else 'is'} further than that behind "
            "the best."
        )

    @property
    def omissions(self) -> str:
        """Name the configs and the data sets that the mean ranks leave out."""
        if not self.ranked:
            return ""
        datasets, ranked = _names(self.boards), values(self.ranked, "name")

        def lacking(config: str) -> list[str]:
            scores = {dataset: self.scores.get((config, dataset)) for dataset in datasets}
            return [name for name, row in scores.items() if not row or row.estimate is None]

        sentences = []
        if configs := [config for config in self.configs if config not in (*ranked, BASELINE)]:
            each = [
                f"{config} (no score on {len(lacking(config))} of {len(datasets)} data sets)"
                for config in configs
            ]
            sentences.append(f"The mean ranks leave out {listed(each)}.")
        lacked = {config: lacking(config) for config in ranked if lacking(config)}
        if lacked:
            names = [name for name in datasets if any(name in each for each in lacked.values())]
            which = "data set" if len(names) == 1 else "data sets"
            have = "has" if len(lacked) == 1 else "have"
            sentences.append(
                f"The mean ranks leave out the {which} {listed(names)}, where "
                f"{listed(list(lacked))} {have} no score."
            )
        return " ".join(sentences)

    def items(self, top: int | None) -> Iterator[Item]:
        rows = self.rows(top)
        yield [self.title]
        yield displayed(rows, self.columns)
        hidden = len(self.rows()) - len(rows)
        yield [
            self.finding,
            self.omissions,
            self.note,
            f"Not shown: {hidden:,} more." if hidden else "",
        ]


def friedman(ranks: Sequence[MeanRank]) -> str:
    if (p := ranks[0].p_value) is None:
        return "All tie on every data set."
    verdict = "shows" if p < 0.05 else "does not show"
    stated = wording.p_value(p).replace("<", "< ") if p < 0.001 else f"= {wording.p_value(p)}"
    return f"Friedman's test {verdict} that they differ (p {stated})."


def designs(boards: Sequence[StoredBoard], required: bool = False) -> list[Across]:
    """Return the validation designs that two or more honest data sets share."""
    found = []
    for validation in dict.fromkeys(board.validation for board in boards):
        shared = [b for b in boards if b.validation == validation and not b.leaky]
        if len(shared) > 1:
            ranks = grouped(read_mean_ranks(shared[0]), "factor")
            scores = {(r.config, r.dataset): r for board in shared for r in board.leaderboard}
            configs = sorted({row.config for board in shared for row in board.configs})
            found.append(Across(shared, ranks, scores, configs, read_leaking_datasets(shared)))
    if required and not found:
        raise BenchError(
            "A table across data sets needs two or more under one validation design, and not "
            f"leaky. Here there is {listed([board.name for board in boards]) or 'none'}."
        )
    return found


def all_rows(found: Sequence[Across], top: int | None = None) -> list[Row]:
    """Return the rows of several designs, with the same columns."""
    datasets = _names([board for each in found for board in each.boards])
    return [row for each in found for row in each.rows(top, datasets)]


def _names(boards: Sequence[StoredBoard]) -> list[str]:
    return list(dict.fromkeys(board.dataset for board in boards))
