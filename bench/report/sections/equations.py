"""Each regression's equation, odds ratios and splines."""

from collections.abc import Iterator

from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Bullets, Paragraph
from bench.report.equation import Equation
from bench.report.figures.splines import splines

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
        columns = "variable, value, reference, ratio, ci_low, ci_high"
        curves = context.of([config], "spline_effects", columns, then="ORDER BY variable, value")
        caption = (
            f"The splines of {config}: the odds ratio against each variable's median (dot)"
            f"{', with pointwise 95% intervals' * bool(equation.about.errors)}. "
            "Any feature that it interacts with is at its median or commonest level."
        )
        yield from context.picture(f"splines{name}", caption, splines, curves)
