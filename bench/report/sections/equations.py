"""Each regression's effects and tests, its equation, and the check of proportional hazards."""

from collections.abc import Iterator
from dataclasses import replace

from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Bullets, Listing, Paragraph
from bench.report.effects import EffectsTable
from bench.report.equation import Equation
from bench.report.figures.splines import splines
from bench.report.naming.grammar import series
from bench.report.rows import Columns, cell, grouped
from bench.results.data import read_spread_features
from bench.results.equations import (
    read_effects,
    read_equation,
    read_proportionality_tests,
    read_regressions,
    read_splines,
    read_term_tests,
)

MAX_EQUATIONS = 4
MAX_ROWS = 40  # Of the main text's table, in Markdown.

_TEST_COLUMNS: Columns = {
    "Chi-square": cell("chi2", wording.measure),
    "df": cell("df"),
    "p": cell("p_value", wording.p_value),
}


def main_text(context: SectionContext, config: str) -> list[Block]:
    """Return the table of a regression's effects and tests, and any figure of its splines.

    The list is empty if the config has no equation.
    """
    equation = _equation(context, config)
    if not equation or not equation.stored.terms:
        return []
    # A run of an earlier release has coefficients, but no effects.
    blocks = _effects(context, equation, "model")
    if not blocks:
        columns = {**equation.columns, "Coefficient": cell("coefficient", wording.measure)}
        blocks = context.listing("model", equation.caption, equation.rows, columns)
    (table,) = blocks
    assert isinstance(table, Listing)
    note = f"{table.note} The supplement has the full equation.".strip()
    table = replace(table, preview=table.rows[:MAX_ROWS], note=note)
    return [table, *_splines(context, equation, "")]


def equations(context: SectionContext) -> Iterator[Block]:
    """Yield the equations of the winner, if it is a regression, and of each kind of regression.

    Of each kind, the best config is shown, but one that has standard errors is preferred.
    """
    stored = read_regressions(context.board) if context.in_full else {}
    best: dict[str, str] = {}
    for config in sorted(context.in_order(list(stored)), key=lambda name: not stored[name].errors):
        best.setdefault(stored[config].model, config)
    configs = dict.fromkeys([*(stored.keys() & context.subject), *best.values()])
    for number, config in enumerate(list(configs)[:MAX_EQUATIONS], start=1):
        equation = _equation(context, config)
        assert equation
        if not equation.stored.terms:
            yield Paragraph(equation.caption)
            continue
        suffix = f"-{number}" if number > 1 else ""
        for table in equation.tables:
            name, caption, rows, columns = table
            yield from context.listing(name + suffix, caption, rows, columns, whole=True)
        yield Paragraph(equation.formula)
        yield Bullets(list(equation.notes))
        yield from _effects(context, equation, f"effects{suffix}")
        yield from _term_tests(context, equation, suffix)
        yield from _proportional_hazards(context, equation, suffix)
        yield from _splines(context, equation, suffix)


def _equation(context: SectionContext, config: str) -> Equation | None:
    board = context.board
    if (found := read_equation(board, config)) is None:
        return None
    return Equation(found, board.data, board.person, context.models(config), context.names)


def _effects(context: SectionContext, equation: Equation, name: str) -> list[Block]:
    board, config = context.board, equation.regression.config
    effects, tests = read_effects(board, config), read_term_tests(board, config)
    table = EffectsTable(equation, effects, tests, context.names, read_spread_features(board))
    measure, of = equation.effects, "in" if equation.regression.link == "identity" else "for"
    caption = f"{measure} {of} {context.names.outcome}, from {equation.name}."
    blocks = context.listing(name, caption, table.rows, table.columns)
    return [replace(each, note=table.note) for each in blocks if isinstance(each, Listing)]


def _term_tests(context: SectionContext, equation: Equation, suffix: str) -> list[Block]:
    rows = read_term_tests(context.board, equation.regression.config)
    columns = {
        "Predictor": cell("feature", context.names.heading),
        "Test": cell("test", lambda test: test.replace("nonlinear", "non-linear")),
        **_TEST_COLUMNS,
    }
    kind = "Penalised likelihood ratio" if equation.regression.errors == "profile" else "Wald"
    caption = (
        f"{kind} tests of each predictor in {equation.name}. The overall test and that of "
        "non-linearity include the predictor's interactions."
    )
    return context.listing(f"term-tests{suffix}", caption, rows, columns)


def _proportional_hazards(context: SectionContext, equation: Equation, suffix: str) -> list[Block]:
    rows = read_proportionality_tests(context.board, equation.regression.config)
    caption = (
        f"Grambsch and Therneau's test of proportional hazards, for {equation.name}. A small p "
        "means that the term's effect changes with time, so its hazard ratio is an average over "
        "follow-up."
    )
    if equation.regression.imputations > 1:
        caption += " It is from the first imputation."
    features = {feature for each in equation.stored.variables for feature in each.features}

    def heading(term: str) -> str:
        parts = (context.names.heading(x) if x in features else x for x in term.split(":"))
        return "All terms" if term == rows[-1].term else " × ".join(parts)

    columns = {"Term": cell("term", heading), **_TEST_COLUMNS}
    return context.listing(f"proportional-hazards{suffix}", caption, rows, columns)


def _splines(context: SectionContext, equation: Equation, suffix: str) -> list[Block]:
    about = equation.regression
    features = {each.variable: each.features for each in equation.stored.variables}
    stored = read_splines(context.board, about.config)
    curves = [
        replace(point, variable=context.names.heading(point.variable))
        if features.get(point.variable) == [point.variable]
        else point
        for point in stored
    ]
    which = [context.names.feature(name) for name in grouped(stored, "variable")]
    caption = (
        f"Association of {series(which, 3, 'other predictors')} with {context.names.outcome} in "
        f"{equation.name}. {equation.effects} are relative to the predictor's median (dot), "
        "with any other predictors held constant."
    )
    caption += " Shading shows pointwise 95% CIs." if about.errors else ""
    if any(":" in term.term for term in equation.stored.terms):
        caption += " Any predictor that it interacts with is at its median or commonest level."
    return context.picture(
        f"splines{suffix}", caption, splines, curves, equation.effect, about.has_ratios
    )
