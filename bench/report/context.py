"""One board's place in a report: the few configs that matter, and the names of its files."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, Concatenate, ParamSpec

from matplotlib.figure import Figure

from bench.report import target
from bench.report.board import BASELINE, LEAKY, StoredBoard
from bench.report.document.blocks import Block, Captioned, Listing, Picture
from bench.report.document.text import file_name
from bench.report.figures import style
from bench.report.rows import Columns, Row, Rows, among, grouped, values
from bench.report.withheld import Withheld

BEST_FEW = 3
MOST_CURVES = 4
MOST_TABLED = 8
_BEFORE_THRESHOLD = attrgetter(
    "imputer", "outliers", "scaler", "selector", "resampler", "model", "calibration"
)


@dataclass(frozen=True)
class SectionContext:
    board: StoredBoard
    # Only a data set's first design gets every figure, so that a report stays readable.
    in_full: bool
    of_named: bool = False  # Whether `subject` is the config that the suite names first.
    # In the short report, boards stand side by side. Each has a title, and all show the same
    # configs: the one that is reported, and then those that it is compared with.
    title: str = ""
    reported: tuple[str, ...] = ()

    @cached_property
    def ranked(self) -> list[Row]:
        """Return the configs, best first: on the training rows, where those choose the winner."""
        rows = [row for row in self.board.leaderboard if row.config != BASELINE]
        if self.reported:
            return [row for name in self.reported for row in rows if row.config == name]
        if not (winner := self.board.winner) or winner.development_estimate is None:
            return rows

        def behind(row: Row) -> tuple[bool, float]:
            own = math.inf if row.development_estimate is None else row.development_estimate
            return row.config != winner.config, abs(own - winner.development_estimate)

        return sorted(rows, key=behind)

    @cached_property
    def named(self) -> list[Row]:
        """Return the ranked configs that the suite's claims and contrasts name, in its order."""
        names = values(self.board.claims, "config")
        names += [name for pair in self.board.contrasts for name in pair]
        by_name = {row.config: row for row in self.ranked}
        return [by_name[name] for name in dict.fromkeys(names) if name in by_name]

    @cached_property
    def withheld(self) -> Withheld:
        return Withheld.of(self.board)

    @cached_property
    def scores(self) -> list[Row]:
        """Return the defined scores of the tabled configs, one for each metric."""
        columns = "metric, estimate, ci_low, ci_high"
        return self.of(self.tabled, "scores", columns, "estimate IS NOT NULL AND is_primary")

    @property
    def subject(self) -> list[str]:
        """Return the one config to show in detail, usually the best, or none if none is ranked."""
        return values((self.named if self.of_named else self.ranked)[:1], "config")

    @property
    def close_ups(self) -> list["SectionContext"]:
        """Return a context for the best config, and one for the first that the suite names."""
        other = self.in_full and self.named and self.named[0] is not self.ranked[0]
        return [self, replace(self, of_named=True)] if other else [self]

    @property
    def tabled(self) -> list[str]:
        return list(grouped([*self.ranked[:BEST_FEW], *self.named], "config"))[:MOST_TABLED]

    @property
    def matrices(self) -> list[str]:
        rows = [*self.ranked[:1], *self.named[:2], *self.ranked[1:BEST_FEW]]
        return list(grouped(rows, "config"))[:BEST_FEW]

    @property
    def curves(self) -> list[str]:
        names = values([*self.ranked[:2], *self.named[:2], *self.ranked], "config")
        return self.distinct(names)[: MOST_CURVES if self.named else BEST_FEW]

    def distinct(self, configs: list[str]) -> list[str]:
        """Drop the configs that differ from an earlier one only in their threshold."""
        axes = {row.config: _BEFORE_THRESHOLD(row) for row in self.ranked}
        first: dict[tuple[str, ...], str] = {}
        for config in configs:
            first.setdefault(axes[config], config)
        return list(first.values())

    def of(
        self, configs: list[str], view: str, columns: str, where: str = "true", then: str = ""
    ) -> list[Row]:
        """Return some configs' rows of a view, in the order of `configs` and then of the query."""
        if not configs:
            return []
        wanted = f"{among('config', sorted(configs))} AND ({where})"
        rows = self.board.rows(view, f"config, {columns}", wanted, then)
        return sorted(rows, key=lambda row: configs.index(row.config))

    def in_order(self, configs: list[str]) -> list[str]:
        """Return those of the configs that are ranked: the tabled ones first, then by rank."""
        order, wanted = dict.fromkeys([*self.tabled, *values(self.ranked, "config")]), set(configs)
        return [config for config in order if config in wanted]

    def found_in(self, view: str, where: str = "true") -> list[str]:
        """Return the ranked configs that have rows in a view, in order."""
        return self.in_order(values(self.board.rows(view, "DISTINCT config", where), "config"))

    def curve(self, configs: list[str], view: str, x: str, y: str) -> list[Row]:
        """Return the configs' curves, each in the order of `x`."""
        return self.of(configs, view, f"{x}, {y}", then="ORDER BY 2")

    def listing(
        self, name: str, caption: str, rows: Rows, columns: Columns, preview: Rows = (),
        whole: bool = False,
    ) -> list[Block]:  # fmt: skip
        if not rows:
            return []
        board = self.board
        place = {"dataset": board.dataset, "validation": board.validation, "leaky": board.leaky}
        placed = [Row(**(place | vars(row))) for row in rows]
        return [Listing(self.file(name), self._caption(caption), placed, columns, preview, whole)]

    def picture(
        self, name: str, caption: str, draw: Callable[..., Figure], rows: Rows, *more: Any,
        always: bool = False,
    ) -> list[Block]:  # fmt: skip
        figure = partial(draw, rows, *more)  # No closure, as a worker may be sent it.
        if self.board.leaky:
            figure = partial(style.with_warning, figure, f"Shows {LEAKY} scores")
        wanted = rows and (always or self.in_full)
        return [Picture(self.file(name), self._caption(caption), figure)] if wanted else []

    def _caption(self, caption: str) -> str:
        return f"{LEAKY}: {caption}" if self.board.leaky and LEAKY not in caption else caption

    def file(self, name: str) -> str:
        board = self.board
        design = [file_name(board.validation)] if board.has_siblings and not self.reported else []
        name += "-2" * self.of_named
        return "--".join([file_name(board.dataset), *design, *["leaky"] * board.leaky, name])


def subject_of(block: Captioned) -> str:
    """Return a table's or a figure's name without its board's, such as "roc"."""
    return block.name.rpartition("--")[2]


P = ParamSpec("P")
Writer = Callable[Concatenate[SectionContext, P], Iterable[Block]]
Section = Callable[[SectionContext], Iterable[Block]]


def needs(what: str) -> Callable[[Writer[P]], Writer[P]]:
    """Make a section empty on a board that lacks something that `target.has` knows."""

    def decorate(write: Writer[P]) -> Writer[P]:
        def guarded(context: SectionContext, /, *args: P.args, **more: P.kwargs) -> Iterable[Block]:
            return write(context, *args, **more) if target.has(context.board, what) else ()

        return guarded

    return decorate
