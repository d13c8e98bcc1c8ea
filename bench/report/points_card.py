"""A points score's card and its table of risks, for the report and the model card."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from bench.report import wording
from bench.report.document.tables import Numeral
from bench.report.naming.data import DataNames, data_names
from bench.report.rows import Columns, Row, cell, grouped, values
from bench.results.board import StoredBoard
from bench.results.points import Answer, TotalRisk, read_answers, read_total_risks

_MARK = "*"
INSTRUCTION = "Add up the points for each predictor."
NOTE = f"{_MARK} Also for a missing value, or a category that is not listed."


@dataclass(frozen=True)
class PointsCard:
    """Writes out a stored points score as two tables, each as its rows and its columns."""

    answers: list[Answer]
    risks: list[TotalRisk]
    names: DataNames

    @classmethod
    def read(cls, board: StoredBoard, config: str) -> "PointsCard | None":
        """Return a config's card, or None if it is not a points score."""
        risks = read_total_risks(board, config)
        return cls(read_answers(board, config), risks, data_names(board)) if risks else None

    @property
    def items(self) -> tuple[list[Row], Columns]:
        features, names = grouped(self.answers, "feature"), self.names
        return [line for answers in features.values() for line in _lines(answers, names)], {
            "Predictor": lambda line: names.heading(line.feature) if line.is_first else "",
            "Value": lambda line: line.value + (_MARK if line.if_missing else ""),
            "Points": cell("points"),
        }

    @property
    def totals(self) -> tuple[list[Row], Columns]:
        rows = [
            Row(total=total, **{_column(row.horizon): row.risk for row in own})
            for total, own in grouped(self.risks, "total").items()
        ]
        columns = {"Total points": cell("total")}
        for time in sorted(grouped(self.risks, "horizon")):
            heading = "Risk" if time is None else f"Risk by {self.names.time(time)}"
            columns[heading] = cell(_column(time), percent)
        return rows, columns


def _lines(answers: list[Answer], names: DataNames) -> Iterator[Row]:
    """Yield one feature's lines of a card. Levels with equal points share a line."""
    feature, if_missing = answers[0].feature, answers[0].points_if_missing
    if answers[0].level is None:
        lines = [(_band(answer), answer.points) for answer in answers]
    else:
        by_points = grouped(sorted(answers, key=lambda answer: answer.points), "points")
        levels = level_names(names, feature, values(answers, "level"))
        lines = [
            ("; ".join(dict.fromkeys(levels[answer.level] for answer in own)), points)
            for points, own in by_points.items()
        ]
    for place, (value, points) in enumerate(lines):
        flags = {"if_missing": points == if_missing, "is_first": not place}
        yield Row(feature=feature, value=value, points=points, **flags)


def _band(answer: Answer) -> str:
    if answer.at_least is None:
        return f"Under {exact(answer.below or 0)}"
    end = "or more" if answer.below is None else f"to under {exact(answer.below)}"
    return f"{exact(answer.at_least)} {end}"


def level_names(names: DataNames, feature: str, levels: list[str | None]) -> dict[str | None, str]:
    """Name a feature's levels. The 0 and 1 of something that is absent or present are words."""
    if {*levels} == {"0", "1"} and names.having(feature, "1") == names.feature(feature):
        return {"0": "No", "1": "Yes"}
    return {level: names.level(feature, level) for level in levels if level}


def exact(value: float) -> str:
    """Write a round number in full. One under 10,000 has no comma, as it may be a year."""
    digits = Decimal(repr(value + 0.0)).normalize()
    return f"{digits:{',' if abs(value) >= 10_000 else ''}f}".replace("-", "−")


def _column(horizon: float | None) -> str:
    return "risk" if horizon is None else f"risk_{horizon:.12g}"


def percent(risk: float) -> Numeral:
    return wording.percent(risk, 1)
