"""What the reported model is made of, and which predictors matter in it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby, repeat

from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Detail, Listing, Picture, cited, paragraph
from bench.report.effects import effect_decimals
from bench.report.equation import Equation
from bench.report.literature import CITE
from bench.report.manuscript.subject import Estimate, Subject
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, series, spelled
from bench.report.rows import grouped
from bench.report.sections import equations, explanations, nomogram, own_importances
from bench.results.data import read_features, read_spread_features
from bench.results.equations import (
    Effect,
    ProportionalityTest,
    read_effects,
    read_equation,
    read_proportionality_tests,
    read_term_tests,
)
from bench.results.explanations import (
    read_configs_with_importances,
    read_configs_with_model_importances,
)
from bench.results.points import read_points_configs

MAX_NAMED = 3
MAX_EFFECTS = 4
MAX_LISTED = 12
_TAKES_THE = re.compile(r"number of .*|.* (index|score|rate|count|ratio|level|limit)")
# What an effect is on, for each link.
_SCALES = {
    "logit": "the odds of {} were",
    "log_hazard": "the hazard of {} was",
    "log_subhazard": "the cumulative incidence of {} was",
}


def _alone(subject: Subject) -> SectionContext:
    """Return the context whose equation was fitted to the whole development cohort."""
    return replace(subject.study.tested[0], reported=(subject.study.config,))


def _equation(subject: Subject) -> Equation | None:
    stored = read_equation(_alone(subject).board, subject.study.config)
    return Equation(stored, subject.data) if stored and stored.terms else None


def in_the_equation(subject: Subject) -> list[str]:
    """Name the predictors of the reported regression. There are none for another model."""
    variables = equation.stored.variables if (equation := _equation(subject)) else []
    return [*map(subject.names.feature, {name: 0 for each in variables for name in each.features})]


def specification(subject: Subject) -> Iterator[str]:
    """Say for Methods which terms the reported regression has."""
    names, model = subject.names, subject.models.step("model", subject.study.stored_config.model)
    model = opening(model if model.startswith("the ") or subject.candidates[1:] else "the model")
    if not (equation := _equation(subject)) or not (variables := equation.stored.variables):
        return
    used = in_the_equation(subject)
    included = series(used, len(used)) if len(used) <= MAX_LISTED else f"{len(used):,} predictors"
    if len(used) == subject.data.n_features > 1:
        included = f"all {spelled(len(used))} predictors" if used[2:] else "both predictors"
    forms = []
    if splines := [
        f"{series([*map(names.feature, each.features)])} ({spelled(len(each.knots), 'knot')})"
        for each in variables
        if each.knots
    ]:
        kind = "restricted cubic splines" if splines[1:] else "a restricted cubic spline"
        forms.append(f"{kind} for {series(splines, MAX_NAMED)}")
    changed = (each for each in variables if each.features != [each.variable])
    if transformed := [
        *map(names.feature, {name: 0 for each in changed for name in each.features})
    ]:
        forms.append(f"transformed values of {series(transformed, MAX_NAMED)}")
    tests = read_term_tests(_alone(subject).board, subject.study.config)
    if joint := [names.feature(each.feature) for each in tests if each.test == "interaction"]:
        forms.append(f"interactions involving {series(joint, MAX_NAMED)}")
    if equation.regression.no_errors_after == "a penalty":
        forms.append("penalised coefficients")
    is_of_hazards = equation.regression.link in ("log_hazard", "log_subhazard")
    whole = ", and was fitted to the entire follow-up" if is_of_hazards else ""
    yield f"{model} included {included}{', with ' if forms else ''}{series(forms)}{whole}."


def analysis(subject: Subject) -> Iterator[str]:
    """Say for Methods how the reported regression's effects were estimated and checked."""
    if not (equation := _equation(subject)):
        return
    if equation.regression.imputations > 1:
        yield Detail("Coefficients were pooled over the imputations by Rubin's rules.")
    if equation.regression.errors == "sandwich" and subject.data.predicts_values:
        yield Detail("The CIs of the predictors' effects used sandwich standard errors.")
    if _hazard_tests(subject)[0]:
        yield Detail(
            f"We tested the assumption of proportional {_hazards(subject)} with Schoenfeld "
            f"residuals {CITE['grambsch']}."
        )


def section(subject: Subject) -> Iterator[Block]:
    """Yield the reported regression's effects, or another model's most important predictors."""
    equation = _equation(subject)
    shown = equations.main_text(_alone(subject), subject.study.config) if equation else []
    is_card = subject.study.config in read_points_configs(subject.main.board)
    if equation and shown:
        said = [*_effects(subject, equation, shown[:1]), *_curvature(subject, shown[1:])]
        chart = nomogram.nomogram(_alone(subject))
        by_hand = f"We also present the model as a nomogram{cited(chart)}." if chart else ""
        if chart and not subject.beats_baseline:
            by_hand = (
                f"The nomogram{cited(chart)} is for illustration only, as the model was too "
                "inaccurate for individual predictions."
            )
        yield from (paragraph(*said, _proportionality(subject), by_hand), *shown, *chart)
    elif subject.study.stored_config.is_trained and not is_card:
        yield from _importances(subject)


def _effects(subject: Subject, equation: Equation, shown: list[Block]) -> Iterator[str]:
    """State the clearest effects, each with its direction and size."""
    board, config, about = _alone(subject).board, subject.study.config, equation.regression
    effects = [row for row in read_effects(board, config) if row.effect is not None]
    tests = read_term_tests(board, config)
    overall = {test.feature: test.p_value for test in tests if test.test == "overall"}
    if not effects:
        yield f"We estimated the coefficients of {subject.model} from all the data{cited(shown)}."
        return
    whole = "the whole development cohort" if subject.data.n_external else "all the data"
    start, null = f"In {subject.model} fitted to {whole}{cited(shown)}", int(about.has_ratios)
    clear = [row for row in effects if not about.errors or _estimate(row).excludes(null)]
    clear.sort(key=lambda row: (overall.get(row.feature, 1), -abs(row.difference or 0)))
    firsts = [rows[0] for rows in grouped(clear, "feature").values()]
    if not firsts:
        yield f"{start}, the 95% CI of every effect included {null}."
        return
    outcome = subject.names.outcome
    scale = _SCALES.get(about.link or "", "").format(outcome)
    scale = scale or f"the mean {outcome.removeprefix('the ')} was"
    adjusted = "adjusted " * (len(grouped(effects, "feature")) > 1)
    short = "ratio" if about.has_ratios else "difference"
    measures = chain([adjusted + equation.effect.lower()], repeat(short))
    first, *others = (
        _contrasts(subject, rows[:MAX_NAMED], measures, about.has_ratios)
        for rows in list(grouped(clear, "feature").values())[:MAX_EFFECTS]
    )
    yield f"{start}, {scale} {first}."
    subject_and_verb = "They were" if scale.endswith("were") else "It was"
    for place in range(0, len(others), 2):  # Longer sentences are hard to follow.
        also = " also" if others[place].split()[0] == first.split()[0] and place else ""
        yield f"{subject_and_verb}{also} {', and '.join(others[place : place + 2])}."
    if not about.errors:
        after = (about.no_errors_after or "").replace("a penalty", "penalisation")
        yield f"We give no CIs for these effects, as standard ones are not valid after {after}."
    elif rest := [subject.names.feature(row.feature) for row in firsts[MAX_EFFECTS:]]:
        yield Detail(f"The outcome was also associated with {series(rest, MAX_EFFECTS)}.")


def _estimate(effect: Effect) -> Estimate:
    assert effect.effect is not None
    return Estimate(effect.effect, effect.ci_low, effect.ci_high)


def _contrasts(
    subject: Subject, rows: list[Effect], measures: Iterator[str], is_ratio: bool
) -> str:
    """State one predictor's effects, as in "higher with stage III (…) than with stage I"."""
    names, first = subject.names, rows[0]
    feature, name = first.feature, subject.names.feature(first.feature)

    def size(row: Effect) -> str:
        unit = "" if is_ratio else subject.unit("mae")
        said = numbers.in_brackets(next(measures), *_estimate(row), unit, effect_decimals(row))
        held = [names.subgroup(f"{name} = {value}", name) for name, value in row.held_at.items()]
        return f"({said}, in {series(held)})" if held else f"({said})"

    def direction(row: Effect) -> str:
        return "higher" if (row.difference or 0) > 0 else "lower"

    is_binary = any(
        f.feature == feature and f.kind == "binary" for f in read_features(subject.main.board)
    )
    if first.level is None and not is_binary:
        assert first.low is not None and first.high is not None
        high, low = (
            numbers.with_unit(numbers.observed(x), names.unit(feature))
            for x in (first.high, first.low)
        )
        the = "the " * bool(_TAKES_THE.fullmatch(name))
        if feature not in read_spread_features(subject.main.board):
            return f"{direction(first)} when {the}{name} was {high} rather than {low} {size(first)}"
        values = f"{high.removesuffix(f' {names.unit(feature)}')} vs {low}"
        return (
            f"{direction(first)} at the upper than at the lower quartile of {the}{name} "
            f"({values}; {size(first)[1:]}"
        )
    reference = names.having(feature, first.reference_level or f"{first.low:g}")
    clauses = []
    for word, own in groupby(rows, direction):
        levels = [f"with {names.having(feature, r.level or f'{r.high:g}')} {size(r)}" for r in own]
        clauses.append(f"{word} {series(levels)}")
    if names.implies_reference(feature, first.level or f"{first.high:g}") and not rows[1:]:
        return clauses[0]
    return f"{' and '.join(clauses)} than with {reference}".replace(" with no ", " without ")


def _curvature(subject: Subject, shown: list[Block]) -> Iterator[str]:
    tests = read_term_tests(_alone(subject).board, subject.study.config)
    nonlinear = sorted((t for t in tests if t.test == "nonlinear"), key=lambda test: test.p_value)
    found = [test for test in nonlinear if test.p_value < numbers.LEVEL]
    names = [
        f"{subject.names.feature(test.feature)} ({numbers.p_value(test.p_value)})"
        for test in found or nonlinear
    ]
    if names:
        evidence = "evidence" if found else "no clear evidence"
        yield f"There was {evidence} of non-linearity for {series(names, MAX_NAMED)}{cited(shown)}."
    elif shown:
        yield f"Some effects were modelled as curves{cited(shown)}."


def _hazard_tests(subject: Subject) -> tuple[ProportionalityTest | None, list[ProportionalityTest]]:
    """Return the global test of proportional hazards, and those of the terms by their p-value."""
    rows = read_proportionality_tests(_alone(subject).board, subject.study.config)
    terms = sorted((row for row in rows if row.term != "global"), key=lambda row: row.p_value)
    return next((row for row in rows if row.term == "global"), None), terms


def _term_name(subject: Subject, term: str) -> str:
    """Name the features that a term of the equation is made of."""
    equation = _equation(subject)
    variables = equation.stored.variables if equation else []
    features = [
        feature
        for each in variables
        if re.search(rf"(^|:){re.escape(each.variable)}($|[':=])", term)
        for feature in each.features
    ]
    return " by ".join(map(subject.names.feature, dict.fromkeys(features or [term])))


def _hazards(subject: Subject) -> str:
    equation = _equation(subject)
    is_fine_gray = equation and equation.regression.link == "log_subhazard"
    return "subdistribution hazards" if is_fine_gray else "hazards"


def _proportionality(subject: Subject) -> str:
    whole, terms = _hazard_tests(subject)
    if whole is None:
        return ""
    broken: dict[str, float] = {}
    for row in (row for row in terms if row.p_value < numbers.LEVEL):
        broken.setdefault(_term_name(subject, row.term), row.p_value)
    overall, hazards = f"global test, {numbers.p_value(whole.p_value)}", _hazards(subject)
    if broken:
        which = series([f"{name} ({numbers.p_value(p)})" for name, p in broken.items()], MAX_NAMED)
        verdict = "was" if whole.p_value < numbers.LEVEL else "was not"
        return (
            f"There was evidence of non-proportional {hazards} for {which}; the global test "
            f"{verdict} significant ({numbers.p_value(whole.p_value)})."
        )
    evidence = "evidence" if whole.p_value < numbers.LEVEL else "no evidence"
    return f"There was {evidence} of non-proportional {hazards} ({overall})."


def violations(subject: Subject) -> Iterator[str]:
    """Say for Limitations which effects change with time, allowing for the number of tests."""
    whole, terms = _hazard_tests(subject)
    is_global = whole is not None and whole.p_value < numbers.LEVEL
    level = numbers.LEVEL if is_global else numbers.LEVEL / max(len(terms), 1)
    names = list({_term_name(subject, row.term): 0 for row in terms if row.p_value < level})
    if names or is_global:
        which = f" for {series(names, MAX_NAMED)}" if names else ""
        yield (
            f"The {_hazards(subject)} were not proportional{which}, so the corresponding hazard "
            "ratios are averages over follow-up, and predicted risks may be biased."
        )


def _importances(subject: Subject) -> Iterator[Block]:
    """Yield the figure of the reported config's explanation, or else of its own importances."""
    study, config = subject.study, subject.study.config
    contexts = [replace(each, reported=(config,)) for each in study.tested]
    explained = (c for c in contexts if config in read_configs_with_importances(c.board))
    weighed = (
        c
        for c in contexts
        if config in read_configs_with_model_importances(c.board, members_too=False)
    )
    for candidates, write, by in (
        (explained, explanations.explanations, ""),
        (weighed, own_importances.own_importances, "Judged by {}, "),
    ):
        for context in candidates:
            blocks = list(write(context))
            figure = next((block for block in blocks if isinstance(block, Picture)), None)
            table = next((block for block in blocks if isinstance(block, Listing)), None)
            if figure and table:
                top = [subject.names.feature(row.feature) for row in table.rows[:MAX_NAMED]]
                what = "predictors were" if top[1:] else "predictor was"
                kind = getattr(table.rows[0], "kind", "")
                basis = "their coefficients" if kind == "coefficient" else "their use in the trees"
                said = f"{by.format(basis)}the most important {what} {series(top)} ({figure.ref})."
                yield from (paragraph(opening(said)), figure)
                return
