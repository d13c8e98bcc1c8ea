"""Each regression's equation, its ratios and splines, and the check of proportional hazards."""

from collections.abc import Iterator
from dataclasses import replace

from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Bullets, Paragraph
from bench.report.equation import Equation
from bench.report.figures.splines import splines
from bench.report.rows import Rows, cell, without_columns
from bench.results.equations import (
    read_equation,
    read_proportionality_tests,
    read_regressions,
    read_splines,
)

MAX_EQUATIONS = 4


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
        found = read_equation(context.board, config)
        assert found
        equation = Equation(found, context.board.data, context.board.person)
        if not found.terms:
            yield Paragraph(equation.caption)
            continue
        name = f"-{number}" if number > 1 else ""
        rows: Rows = found.terms
        if not found.regression.has_ratios:
            rows = [without_columns(term, "ratio") for term in found.terms]
        yield from context.listing(
            f"coefficients{name}", equation.caption, rows, equation.columns, whole=True
        )
        yield Paragraph(equation.formula)
        yield Bullets(list(equation.notes))
        yield from _proportional_hazards(context, config, name)
        curves = [
            replace(point, variable=found.labels.get(point.variable, point.variable))
            for point in read_splines(context.board, config)
        ]
        caption = (
            f"The splines of {config}: the {equation.effect.lower()} against each variable's "
            "median (dot)"
            f"{', with pointwise 95% confidence intervals' if found.regression.errors else ''}. "
            "Any feature that it interacts with is at its median or commonest level."
        )
        yield from context.picture(
            f"splines{name}", caption, splines, curves, equation.effect, found.regression.has_ratios
        )


def _proportional_hazards(context: SectionContext, config: str, suffix: str) -> list[Block]:
    rows = read_proportionality_tests(context.board, config)
    columns = {
        "Term": cell("term"),
        "Chi-square": cell("chi2", wording.measure),
        "df": cell("df"),
        "p": cell("p_value", wording.p_value),
    }
    caption = (
        f"Grambsch and Therneau's test of proportional hazards, for {config}. A small p means that "
        "the term's effect changes with time, so its hazard ratio is an average over follow-up."
    )
    return context.listing(f"proportional-hazards{suffix}", caption, rows, columns)
