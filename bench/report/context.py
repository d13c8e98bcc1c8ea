"""Chooses the configs that a report's sections show, and names their tables and figures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from matplotlib.figure import Figure

from bench.report.document.blocks import Block, Captioned, Listing, Picture
from bench.report.document.text import file_name
from bench.report.figures import style
from bench.report.naming.data import DataNames, data_names
from bench.report.naming.models import ModelNames, model_names
from bench.report.rows import Columns, Row, Rows, as_dict, grouped, values
from bench.results.board import LEAKY, OfConfig, StoredBoard
from bench.results.scores import LeaderboardRow

BEST_FEW = 3
MAX_CURVES = 4
MAX_TABLED = 8


@dataclass(frozen=True)
class SectionContext:
    """The input of a report's section: a data set's results under one design, and what to show."""

    board: StoredBoard
    # Only a data set's first design gets every figure, so that a report stays readable.
    in_full: bool
    of_named: bool = False  # Whether `subject` is the config that the suite names first.
    # In the short report, boards stand side by side. Each has a title, and all show the same
    # configs: the one that is reported, and then those that it is compared with.
    title: str = ""
    reported: tuple[str, ...] = ()

    @property
    def models(self) -> ModelNames:
        return model_names(self.board)

    @cached_property
    def names(self) -> DataNames:
        return data_names(self.board)

    @property
    def people(self) -> str:
        """Return a paper's noun for the rows."""
        return f"{self.board.person}s" if self.board.unit == "patient" else "observations"

    @cached_property
    def ranked(self) -> list[LeaderboardRow]:
        """Return the configs that may be shown, best first and without the baseline."""
        rows = self.board.ranked
        if self.reported:
            return [row for name in self.reported for row in rows if row.config == name]
        return rows

    @cached_property
    def named(self) -> list[LeaderboardRow]:
        """Return the ranked configs that the suite's claims and contrasts name, in its order."""
        names = values(self.board.claims, "config")
        names += [name for pair in self.board.contrasts for name in pair]
        by_name = {row.config: row for row in self.ranked}
        return [by_name[name] for name in dict.fromkeys(names) if name in by_name]

    @property
    def subject(self) -> list[str]:
        """Return the one config to show in detail, usually the best, or none if none is ranked."""
        return values((self.named if self.of_named else self.ranked)[:1], "config")

    @property
    def close_ups(self) -> list["SectionContext"]:
        """Return a context for each config that is shown in detail.

        Those are the best config and, if it is another, the first that the suite names in a claim
        or a contrast.
        """
        other = self.in_full and self.named and self.named[0] is not self.ranked[0]
        return [self, replace(self, of_named=True)] if other else [self]

    @property
    def tabled(self) -> list[str]:
        """Return the configs for tables: the best few, and those that the suite names."""
        return list(grouped([*self.ranked[:BEST_FEW], *self.named], "config"))[:MAX_TABLED]

    @property
    def matrices(self) -> list[str]:
        """Return the configs whose confusion matrices are shown side by side."""
        rows = [*self.ranked[:1], *self.named[:2], *self.ranked[1:BEST_FEW]]
        return list(grouped(rows, "config"))[:BEST_FEW]

    @property
    def curves(self) -> list[str]:
        """Return the configs whose curves are drawn in one figure."""
        names = values([*self.ranked[:2], *self.named[:2], *self.ranked], "config")
        return self.distinct(names)[: MAX_CURVES if self.named else BEST_FEW]

    def distinct(self, configs: list[str]) -> list[str]:
        """Drop the configs that differ from an earlier one only in their threshold."""
        axes = {row.config: (*row.pipeline, row.calibration) for row in self.ranked}
        first: dict[tuple[str, ...], str] = {}
        for config in configs:
            first.setdefault(axes[config], config)
        return list(first.values())

    def in_order(self, configs: Iterable[str]) -> list[str]:
        """Sort config names for display, and drop those that are not ranked.

        The best few and those that the suite names come first. The others follow by rank.
        """
        order, wanted = dict.fromkeys([*self.tabled, *values(self.ranked, "config")]), set(configs)
        return [config for config in order if config in wanted]

    def rows_of(self, rows: Sequence[OfConfig]) -> list[OfConfig]:
        """Return the rows of ranked configs, sorted by config as `in_order` sorts them."""
        by_config = grouped(rows, "config")
        return [row for config in self.in_order(by_config) for row in by_config[config]]

    def listing(
        self, name: str, caption: str, rows: Rows, columns: Columns, preview: Rows = (),
        whole: bool = False,
    ) -> list[Block]:  # fmt: skip
        """Return a table of the rows, or nothing if there are none. See `Listing`."""
        if not rows:
            return []
        board = self.board
        place = {"dataset": board.dataset, "validation": board.validation, "leaky": board.leaky}
        placed = [Row(**(place | as_dict(row))) for row in rows]
        return [Listing(self.file(name), self._caption(caption), placed, columns, preview, whole)]

    def picture(
        self, name: str, caption: str, draw: Callable[..., Figure], rows: Rows, *more: Any,
        always: bool = False,
    ) -> list[Block]:  # fmt: skip
        """Return a list with the figure `draw(rows, *more)`, or an empty list if there are no rows.

        Only a data set's first validation design gets the figure, unless `always` is set.
        """
        figure = partial(draw, rows, *more)  # Not a closure, as it is sent to a worker process.
        if self.board.leaky:
            figure = partial(style.with_warning, figure, f"Shows {LEAKY} scores")
        wanted = rows and (always or self.in_full)
        return [Picture(self.file(name), self._caption(caption), figure)] if wanted else []

    def _caption(self, caption: str) -> str:
        return f"{LEAKY}: {caption}" if self.board.leaky and LEAKY not in caption else caption

    def file(self, name: str) -> str:
        """Return a table's or a figure's file name, such as "lung--roc", without its extension."""
        board, parts = self.board, [file_name(self.board.dataset)]
        if board.has_siblings and not self.reported:
            parts.append(file_name(board.validation))
        if board.leaky:
            parts.append("leaky")
        return "--".join([*parts, f"{name}-2" if self.of_named else name])


def subject_of(block: Captioned) -> str:
    """Return a table's or a figure's name without its data set: "roc" for "lung--roc"."""
    return block.name.rpartition("--")[2]


Section = Callable[[SectionContext], Iterable[Block]]
