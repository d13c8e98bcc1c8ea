"""Each regression's equation, its ratios and splines, and the check of proportional hazards."""

from collections.abc import Iterator

from bench.report import target, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Bullets, Paragraph
from bench.report.equation import Equation
from bench.report.figures.splines import splines
from bench.report.rows import cell

MOST_EQUATIONS = 4


def equations(context: SectionContext) -> Iterator[Block]:
    """Yield the winner's equation, and each model's best: with standard errors, if one has them."""
    stored = {row.config: row for row in context.board.rows("equations")} if context.in_full else {}
    best: dict[str, str] = {}
    for config in sorted(context.in_order(list(stored)), key=lambda name: not stored[name].errors):
        best.setdefault(stored[config].model, config)
    configs = dict.fromkeys([*(stored.keys() & context.subject), *best.values()])
    for number, config in enumerate(list(configs)[:MOST_EQUATIONS], start=1):
        equation = Equation.read(context.board, config)
        assert equation
        if not equation.terms:
            yield Paragraph(equation.caption)
            continue
        name, rows = f"-{number}" * (number > 1), equation.terms
        yield from context.listing(
            f"coefficients{name}", equation.caption, rows, equation.columns, whole=True
        )
        yield Paragraph(equation.formula)
        yield Bullets(list(equation.notes))
        yield from _proportional_hazards(context, config, name)
        is_ratio = equation.about.link != "identity"
        columns = "variable, value, reference, {0}(coefficient) AS effect, {0}(low) AS ci_low, "
        columns = (columns + "{0}(high) AS ci_high").format("exp" * is_ratio)
        curves = context.of([config], "_spline_effects", columns, then="ORDER BY variable, value")
        for row in curves:
            row.variable = equation.labels.get(row.variable, row.variable)
        caption = (
            f"The splines of {config}: the {equation.effect.lower()} against each variable's "
            "median (dot)"
            f"{', with pointwise 95% intervals' * bool(equation.about.errors)}. "
            "Any feature that it interacts with is at its median or commonest level."
        )
        yield from context.picture(
            f"splines{name}", caption, splines, curves, equation.effect, is_ratio
        )


def _proportional_hazards(context: SectionContext, config: str, suffix: str) -> list[Block]:
    if not target.has(context.board, "follow_up"):
        return []
    rows = context.of([config], "proportional_hazards", "term, chi2, df, p_value")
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
