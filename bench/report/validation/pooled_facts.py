"""The result of pooling several validations, as the terminal and the report show it."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.report import ranking, wording
from bench.report.document.prose import Item, passage
from bench.report.naming.grammar import opening, series
from bench.report.rows import Columns, Row, cell, displayed, with_columns
from bench.report.validation.facts import cohort_size, metric_title, shown_metrics
from bench.report.validation.summary import Summary
from bench.results.pooling import PooledScore


@dataclass(frozen=True, repr=False)
class Pooled:
    """The validations of one model at several hospitals, and their random-effects summary."""

    hospitals: dict[str, Summary]
    scores: dict[str, PooledScore]  # By metric.
    left_out: list[str]  # Those that the model was developed on.

    @property
    def first(self) -> Summary:
        return next(iter(self.hospitals.values()))

    @property
    def size(self) -> str:
        each = self.hospitals.values()
        events = None if self.first.events is None else sum(one.events or 0 for one in each)
        patients, rows = sum(one.patients for one in each), sum(one.rows for one in each)
        return cohort_size(patients, rows, events, self.first.horizons)

    @property
    def remarks(self) -> list[str]:
        few = "A range for a new hospital needs three hospitals." if len(self.hospitals) < 3 else ""
        own = f"We left out {series(self.left_out)}, where the model was developed."
        return [*filter(None, [own if self.left_out else "", few])]

    def table(self) -> tuple[list[Row], Columns]:
        """Return the rows and columns of a table of the pooled scores."""
        rows = [
            with_columns(
                self.scores[name],
                measure=opening(metric_title(self.first, name, with_horizon=True)),
            )
            for name in shown_metrics(self.first, self.scores)
        ]
        return rows, {
            "Measure": cell("measure"),
            "Pooled (95% CI)": ranking.estimate_cell,
            "At a new hospital": lambda row: wording.interval(
                row.prediction_low, row.prediction_high
            ),
            "I²": lambda row: wording.percent(round(row.i_squared, 2)),
            "Hospitals": cell("sites", wording.count),
        }

    def items(self) -> Iterator[Item]:
        """Yield the result as the terminal shows it."""
        yield [f"Pooled {series(list(self.hospitals))}: {self.size}.", *self.remarks]
        yield displayed(*self.table())
        if len(self.hospitals) > 2:
            yield ["The range at a new hospital is a 95% prediction interval."]

    def __repr__(self) -> str:
        return passage(self.items(), "markdown")
