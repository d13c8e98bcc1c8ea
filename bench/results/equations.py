"""Reads the equations of regression models, without values that could identify a patient."""

from dataclasses import dataclass, field, replace
from typing import Any

from bench.privacy import MIN_FOR_QUARTILES, WITHHELD
from bench.results.board import StoredBoard
from bench.results.data import read_labels, read_standard_deviations
from bench.results.query import equals
from bench.results.withheld import Withheld, read_withheld
from bench.warehouse.schema import literal

_OTHER = "(other)"  # The level that stands for all rare ones.


@dataclass(frozen=True)
class Regression:
    """A row of the view `equations`: how a config's coefficients were estimated."""

    config: str
    model: str
    resampler: str
    calibration: str
    link: str | None
    errors: str | None  # The kind of standard errors, if there are any.
    no_errors_after: str | None  # Otherwise the step that makes them invalid.
    imputations: int
    clipped_at: float | None
    reason: str | None  # Why it has no equation.

    @property
    def has_ratios(self) -> bool:
        """Return whether effects are reported as ratios, and not as differences."""
        return self.link != "identity"


@dataclass(frozen=True)
class Term:
    """A term of a regression equation.

    If its category is withheld for privacy, it has no figures.
    """

    config: str
    term: str
    coefficient: float | None = None
    standard_error: float | None = None
    ratio: float | None = None
    ci_low: float | None = None  # Of the ratio, or in a linear model of the coefficient.
    ci_high: float | None = None


@dataclass(frozen=True)
class _StoredTerm:
    term: str
    coefficient: float
    standard_error: float | None
    ratio: float | None
    ci_low: float | None
    ci_high: float | None
    low: float | None
    high: float | None
    features: list[str]
    categories: list[str]
    levels: list[str]


@dataclass(frozen=True)
class Variable:
    """How a variable of an equation is coded, and what replaces a missing value of it."""

    variable: str
    features: list[str]
    patients: int
    knots: list[float] | None
    reference_level: str | None
    other_levels: str | None
    imputed: str | None


@dataclass(frozen=True)
class Baseline:
    """The baseline cumulative hazards at the end of one interval of follow-up."""

    step: int
    time: float | None  # None where it is a patient's own time.
    event: float
    competing: float | None


@dataclass(frozen=True)
class StoredEquation:
    regression: Regression
    terms: list[Term]  # Without those whose coefficient is 0.
    variables: list[Variable]
    labels: dict[str, str]  # Of the features that have one.
    limits: dict[str, tuple[float, float]]  # The confidence interval of each term's coefficient.
    standard_deviations: dict[str, float]  # Of the numeric features.
    baselines: list[Baseline]  # Of a model of hazards. A run of an earlier release has none.
    competing: "StoredEquation | None" = None  # The model of the competing events' hazard.


@dataclass(frozen=True)
class Effect:
    """A number's effect from `low` to `high`, or a level's against the reference level.

    If the level is withheld for privacy, it has no figures.
    """

    config: str
    feature: str
    low: float | None = None
    high: float | None = None
    level: str | None = None
    reference_level: str | None = None
    held_at: dict[str, str] = field(default_factory=dict)  # The features that it interacts with.
    effect: float | None = None  # A ratio, or in a linear model a difference.
    ci_low: float | None = None
    ci_high: float | None = None
    difference: float | None = None  # On the link's scale, so its sign is the direction.


@dataclass(frozen=True)
class TermTest:
    """A test of one feature: "overall", "nonlinear" or "interaction"."""

    config: str
    feature: str
    test: str
    chi2: float
    df: int
    p_value: float


@dataclass(frozen=True)
class SplinePoint:
    """A point on a spline's curve: the effect of a variable at `value` against `reference`.

    The effect is a ratio, or in a linear model a difference.
    """

    config: str
    variable: str
    value: float
    reference: float
    effect: float
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class ProportionalityTest:
    """The test of proportional hazards for one term, or for the term "global"."""

    config: str
    term: str
    chi2: float
    df: int
    p_value: float


def read_regressions(board: StoredBoard) -> dict[str, Regression]:
    return {row.config: row for row in board.select(Regression, "equations")}


def read_equation(board: StoredBoard, config: str) -> StoredEquation | None:
    """Return a config's equation, or None if it is not a regression."""
    if (regression := read_regressions(board).get(config)) is None:
        return None
    equation = _read_terms(board, regression, "_coefficients")
    if not (board.data.has_horizon and (baselines := _read_baselines(board, config))):
        return equation
    equation = replace(equation, baselines=baselines)
    if baselines[0].competing is None:
        return equation
    competing = _read_terms(board, regression, "_competing_coefficients")
    # The notes on the variables serve both causes.
    variables = equation.variables + [v for v in competing.variables if v not in equation.variables]
    return replace(equation, competing=competing, variables=variables)


def _read_baselines(board: StoredBoard, config: str) -> list[Baseline]:
    hazards = {
        cause: f"max(cumulative_hazard) FILTER ({equals('cause', cause)})"
        for cause in ("event", "competing")
    }
    order = "GROUP BY step, time ORDER BY step"
    return board.select(Baseline, "_baseline_hazards", equals("config", config), order, **hazards)


def _read_terms(board: StoredBoard, regression: Regression, table: str) -> StoredEquation:
    config = regression.config
    own, order, link = equals("config", config), "ORDER BY position", literal(regression.link or "")
    terms = board.select(
        _StoredTerm,
        table,
        f"{own} AND coefficient != 0",
        order,
        ratio="exp(coefficient)" if regression.has_ratios else "NULL",
        ci_low=f"_as_reported(low, {link})",
        ci_high=f"_as_reported(high, {link})",
    )
    variables = board.select(Variable, "_equation_variables", own, order)
    used = {feature for term in terms for feature in term.features}
    withheld = read_withheld(board)
    return StoredEquation(
        regression,
        [_redacted_term(config, term, withheld) for term in terms],
        [_redacted_variable(each, withheld) for each in variables if used >= {*each.features}],
        {name: label for name, label in read_labels(board).items() if name in used},
        {t.term: (t.low, t.high) for t in terms if t.low is not None and t.high is not None},
        read_standard_deviations(board, used),
        baselines=[],
    )


def _redacted_term(config: str, term: _StoredTerm, withheld: Withheld) -> Term:
    name, is_hidden = term.term, False
    for category, level in zip(term.categories, term.levels, strict=True):
        if level != _OTHER and withheld.hides(category, level):
            name, is_hidden = name.replace(f"{category}={level}", f"{category}={WITHHELD}"), True
    if is_hidden:
        return Term(config, name)
    figures = term.coefficient, term.standard_error, term.ratio, term.ci_low, term.ci_high
    return Term(config, name, *figures)


def _redacted_variable(variable: Variable, withheld: Withheld) -> Variable:
    def shared(level: str | None) -> str | None:
        if level in (None, _OTHER):
            return level
        has_few = variable.patients < MIN_FOR_QUARTILES
        return WITHHELD if has_few or withheld.hides(variable.variable, level) else level

    return replace(
        variable,
        imputed=shared(variable.imputed),
        reference_level=shared(variable.reference_level),
        other_levels=shared(variable.other_levels),
    )


def read_effects(board: StoredBoard, config: str) -> list[Effect]:
    """Return each feature's effect. There are none for a run of an earlier release."""
    effect = "coalesce(ratio, difference)"
    rows = board.select_configs([config], Effect, "effects", effect=effect)
    if not rows:
        return []
    withheld = read_withheld(board)
    return [_redacted_effect(row, withheld) for row in rows]


def _redacted_effect(row: Effect, withheld: Withheld) -> Effect:
    held = {k: WITHHELD if withheld.hides(k, value) else value for k, value in row.held_at.items()}
    hidden: dict[str, Any] = {
        name: WITHHELD
        for name in ("level", "reference_level")
        if (level := getattr(row, name)) not in (None, _OTHER)
        and withheld.hides(row.feature, level)
    }
    if hidden or (row.level is None and withheld.hides(row.feature)):
        hidden |= dict.fromkeys(("low", "high", "effect", "ci_low", "ci_high", "difference"))
    return replace(row, held_at=held, **hidden)


def read_term_tests(board: StoredBoard, config: str) -> list[TermTest]:
    return board.select_configs([config], TermTest, "term_tests")


def read_splines(board: StoredBoard, config: str) -> list[SplinePoint]:
    order, effect = "ORDER BY variable, value", "coalesce(ratio, difference)"
    return board.select_configs(
        [config], SplinePoint, "spline_effects", "true", order, effect=effect
    )


def read_proportionality_tests(board: StoredBoard, config: str) -> list[ProportionalityTest]:
    if not board.data.has_horizon:
        return []
    return board.select_configs([config], ProportionalityTest, "proportional_hazards")
