"""The table of a regression's effects and tests, with a row for each predictor or level."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from bench.privacy import WITHHELD
from bench.report import wording
from bench.report.document.tables import Numeral
from bench.report.equation import Equation
from bench.report.naming import numbers
from bench.report.naming.data import DataNames
from bench.report.naming.grammar import in_sentence
from bench.report.rows import Columns, Row, grouped, with_columns
from bench.results.equations import Effect, TermTest

TESTS = {"overall": "p, overall", "nonlinear": "p, non-linear", "interaction": "p, interaction"}
_BLANK = Numeral("")


@dataclass(frozen=True)
class EffectsTable:
    """Joins a regression's effects to its tests, which stand in each feature's first row."""

    equation: Equation
    effects: Sequence[Effect]
    tests: Sequence[TermTest]
    names: DataNames
    at_quartiles: Collection[str]  # The features that are compared between their quartiles.

    @property
    def rows(self) -> list[Row]:
        effects = grouped(self.effects, "feature")
        p_values = {(each.feature, each.test): each.p_value for each in self.tests}
        config = self.equation.regression.config
        rows = []
        for feature in dict.fromkeys([*effects, *grouped(self.tests, "feature")]):
            own = effects.get(feature) or [Effect(config, feature)]
            for place, effect in enumerate(own):
                tests = {f"p_{t}": None if place else p_values.get((feature, t)) for t in TESTS}
                held = ", ".join(self._held(*pair) for pair in effect.held_at.items())
                rows.append(with_columns(effect, held_at=held, **tests))
        return rows

    @property
    def columns(self) -> Columns:
        heading = self.equation.effect
        if not self.equation.regression.has_ratios and self._outcome_unit:
            heading += f", {self._outcome_unit}"
        tested = grouped(self.tests, "test")
        return {
            "Predictor": lambda row: self.names.heading(row.feature),
            "Comparison": self._comparison,
            f"{heading} (95% CI)" if self.equation.regression.errors else heading: _estimate,
            **{name: partial(_p_value, f"p_{t}") for t, name in TESTS.items() if t in tested},
        }

    @property
    def note(self) -> str:
        return " ".join(self._notes())

    def _notes(self) -> Iterator[str]:
        about = self.equation.regression
        if any(each.feature in self.at_quartiles for each in self.effects):
            measured = (e for e in self.effects if e.level is None and (e.low, e.high) != (0, 1))
            most = "" if all(each.feature in self.at_quartiles for each in measured) else "most "
            yield f"For {most}continuous predictors, the upper quartile is compared with the lower."
        if not about.errors:
            yield f"There are no confidence intervals or tests after {about.no_errors_after}."
        elif about.errors == "profile":
            yield "Intervals and tests are from the penalised likelihood."
        else:
            sandwich = ", with sandwich standard errors" if about.errors == "sandwich" else ""
            yield f"Overall p-values are from joint Wald tests of a predictor's terms{sandwich}."

    @property
    def _outcome_unit(self) -> str:
        return self.names.unit(self.equation.data.target)

    def _comparison(self, row: Row) -> str:
        if row.level is not None:
            new, old = (self.names.level(row.feature, x) for x in (row.level, row.reference_level))
        elif row.low is None:
            return WITHHELD
        elif (row.low, row.high) == (0, 1) and self._is_flag(row.feature):
            new, old = "Yes", "no"
        else:
            new, old = (self.names.level(row.feature, x) for x in _distinct(row.high, row.low))
        return f"{new} vs {in_sentence(old)}{f', at {row.held_at}' if row.held_at else ''}"

    def _is_flag(self, feature: str) -> bool:
        return self.names.having(feature, "1") == self.names.feature(feature)

    def _held(self, feature: str, value: str) -> str:
        if value.replace(".", "", 1).isdecimal():
            value = wording.observed(float(value))
        return self.names.having(feature, value)


def _distinct(high: float, low: float) -> tuple[str, str]:
    """Write two values with three significant digits, or with more if they would look alike."""
    if wording.observed(high) != wording.observed(low):
        return wording.observed(high), wording.observed(low)
    digits = wording.decimals(low, high)
    return wording.number(high, digits), wording.number(low, digits)


def effect_decimals(row: Row | Effect) -> int:
    effect = row.effect or 0
    digits = numbers.decimals(effect, row.ci_low, row.ci_high)
    if effect == row.difference:
        return digits
    # A ratio's lower limit can be far smaller than its upper.
    return max(digits, numbers.decimals(row.ci_low or effect))


def _estimate(row: Row) -> Numeral:
    if row.effect is None:
        return wording.NO_VALUE
    digits = effect_decimals(row)
    limits = "" if row.ci_low is None else f" ({wording.interval(row.ci_low, row.ci_high, digits)})"
    return Numeral(wording.number(row.effect, digits) + limits)


def _p_value(column: str, row: Row) -> Numeral:
    return _BLANK if (p := getattr(row, column)) is None else wording.p_value(p)
