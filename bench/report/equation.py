"""A stored regression's equation in words and figures, for the report and the model card."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from math import exp, floor, inf, log, log10
from typing import NamedTuple

from bench.privacy import MIN_PATIENTS, WITHHELD, without_library_text
from bench.report import wording
from bench.report.document.tables import Numeral
from bench.report.naming.data import DataNames
from bench.report.rows import Columns, Rows, cell, without_columns
from bench.results.equations import Regression, StoredEquation, Term
from bench.results.runs import StoredDataset

_MAX_TERMS_SPELLED_OUT = 60
MIN_READABLE_LOG_RATIO, MAX_READABLE_LOG_RATIO = log(1.01), log(1000)
_MAX_EXPONENT = 700  # Beyond it, exp() overflows.
_ERRORS = {
    "information": "Confidence intervals are Wald's.",
    "profile": "Confidence intervals are from the penalised profile likelihood.",
    "sandwich": "Confidence intervals are Wald's, with sandwich standard errors.",
}
# For each link, the name of exp(coefficient), and what turns the terms' sum into a prediction.
_LINKS = {
    "logit": ("Odds ratio", "1 / (1 + exp(-L)), where L = "),
    "log_hazard": ("Hazard ratio", "1 - exp(-exp(L)), where L = "),
    "log_subhazard": ("Subdistribution hazard ratio", "1 - exp(-exp(L)), where L = "),
    "log": ("Ratio of means", "exp(L), where L = "),
    "identity": ("Difference", ""),
}
_BASELINES = {
    "log_hazard": "baseline cumulative hazard",
    "log_subhazard": "baseline cumulative subdistribution hazard",
}


class Table(NamedTuple):
    name: str
    caption: str
    rows: Rows
    columns: Columns


@dataclass(frozen=True)
class Equation:
    """Writes out a stored equation as a table, a formula and notes."""

    stored: StoredEquation
    data: StoredDataset
    person: str = "patient"  # The noun for what a row describes.
    model_name: str = ""  # By default the config's name.
    names: DataNames | None = None  # Without them, the outcome is named by its column and value.

    @property
    def regression(self) -> Regression:
        return self.stored.regression

    @property
    def name(self) -> str:
        return self.model_name or self.regression.config

    @property
    def _predicted(self) -> str:
        if not self.names:
            return wording.capital(wording.predicted(self.data))
        name = self.names.predicted
        return wording.capital(name) if self.data.predicts_risk else f"The prediction of {name}"

    def _time(self, time: float | None) -> str:
        if time is None:
            return wording.NO_VALUE
        return self.names.time(time) if self.names else wording.time(self.data, time)

    @property
    def cause(self) -> str | None:
        """Return the event whose hazard is modelled, if other events compete with it."""
        competes = self.regression.link == "log_hazard" and self.data.has_competing_events
        return self.data.event if competes else None

    @property
    def effect(self) -> str:
        """Return the name of the effect measure, such as "Odds ratio" or "Hazard ratio"."""
        ratio = _LINKS[self.regression.link or "logit"][0]
        return f"Cause-specific {ratio.lower()}" if self.cause else ratio

    @property
    def effects(self) -> str:
        """Return the effect measure in the plural."""
        measure, of, what = self.effect.partition(" of ")
        return f"{measure}s{of}{what}"

    @property
    def tables(self) -> Iterator[Table]:
        """Yield the coefficients. A cause-specific model has two sets, and their baselines."""
        yield Table("coefficients", self.caption, self.rows, self.columns)
        if not (competing := self.stored.competing):
            return
        caption = f"The coefficients of {self.name} for the competing events."
        columns = replace(self, stored=competing).columns
        yield Table("competing-coefficients", caption, competing.terms, columns)
        caption = (
            f"The baseline cumulative hazards of {self.name}, at the end of each interval. Ends "
            f"that are a {self.person}'s own time are not shown."
        )
        columns = {
            "Interval": cell("step"),
            "Ends at": cell("time", self._time),
            "Event": cell("event", _exact),
            "Competing events": cell("competing", _exact),
        }
        yield Table("baseline-hazards", caption, self.stored.baselines, columns)

    @property
    def rows(self) -> Rows:
        terms = self.stored.terms
        return terms if self.regression.has_ratios else [without_columns(t, "ratio") for t in terms]

    @property
    def columns(self) -> Columns:
        errors = {"Standard error": cell("standard_error", wording.measure)}
        heading = f"{self.effect} (95% CI)" if self.regression.errors else self.effect
        effect: Columns = {heading: self._ratio}
        if not self.regression.has_ratios:
            effect = {"95% CI": _limits} if self.regression.errors else {}
        return {
            "Term": cell("term", self._name),
            "Coefficient": cell("coefficient", _exact),
            **(errors if self.regression.errors else {}),
            **effect,
        }

    @property
    def caption(self) -> str:
        about = self.regression
        if about.reason:
            return f"There is no equation for {self.name}: {without_library_text(about.reason)}."
        caption = f"The coefficients of {self.name} in the file's units, from all its rows. "
        if about.errors:
            caption += _ERRORS[about.errors]
        else:
            caption += f"There are no standard errors after {about.no_errors_after}."
        if self.cause:
            caption += " They are for the event's cause-specific hazard."
        if about.resampler != "none" and about.calibration == "none":
            caption += f" As the classes were rebalanced, its risks only rank {self.person}s."
        if about.imputations > 1:
            caption += (
                f" They are pooled by Rubin's rules over {about.imputations} imputations that use "
                "the outcome, so this equation only approximates the model's averaged predictions."
            )
        return caption

    @property
    def formula(self) -> str:
        total = _sum(self.stored.terms)
        if competing := self.stored.competing:
            own = [term for term in self.stored.terms if term.term != "intercept"]
            return (
                f"{self._predicted} is the sum of exp(-H) × "
                "(1 - exp(-a - b)) × a / (a + b) over the intervals up to that time. In each "
                "interval, a is exp(A) times the rise in the event's baseline, b is exp(B) times "
                "the rise in that of the competing events, and H is the sum of a + b over the "
                "earlier intervals. An interval in which neither rises adds nothing. "
                f"A = {_sum(own)}. B = {_sum(competing.terms)}."
            )
        if self.cause and not self.stored.baselines:  # A run of an earlier release.
            return (
                f'The cumulative hazard of "{self.cause}" by the horizon is exp(L), where '
                f"L = {total}. The risk depends on the competing events' hazard too, so it takes "
                "the model file."
            )
        prediction = _LINKS[self.regression.link or "logit"][1]
        formula = f"{self._predicted} is {prediction}{total}."
        if self.regression.clipped_at is None or self.regression.has_ratios:
            return formula
        return f"{formula} A negative result is set to 0, as no training outcome is negative."

    @property
    def notes(self) -> Iterator[str]:
        """Yield the notes that a reader needs to work out a prediction by hand."""
        competing = self.stored.competing
        terms = self.stored.terms + (competing.terms if competing else [])
        names = [term.term for term in terms]
        if any("=" in name or ":" in name for name in names):
            yield "A term a=b is 1 where a is b, and otherwise 0. A term a:b is a times b."
        if baseline := _BASELINES.get(self.regression.link or ""):
            yield f"The intercept is the log of the {baseline} at the first horizon."
        for end in () if competing else self.stored.baselines:
            if end.time and end.time in self.data.horizons[1:] and end.event:
                time, intercept = self._time(end.time), log(end.event)
                yield f"For the risk by {time}, the intercept is {_exact(intercept)}."
        if self.stored.labels:
            yield (
                "; ".join(f'{name} is "{label}"' for name, label in self.stored.labels.items())
                + "."
            )
        if any(name.startswith("missing(") for name in names):
            yield "A term missing(a) is 1 where a is missing, and otherwise 0."
        for each in self.stored.variables:
            yield from _spline(each.variable, each.knots) if each.knots else ()
            if each.reference_level:
                yield f'The reference level of {each.variable} is "{each.reference_level}".'
            if each.other_levels:
                yield (
                    f"Any level of {each.variable} that is not named here had under "
                    f'{MIN_PATIENTS} {self.person}s, and counts as "{each.other_levels}".'
                )
        if fills := [
            f"{each.variable} = {each.imputed}" for each in self.stored.variables if each.imputed
        ]:
            yield f"Missing values are replaced first: {'; '.join(fills)}."
        else:
            yield (
                "No fixed value replaces a missing one. "
                f"For such a {self.person}, use the model file."
            )
        if any(term.coefficient is None for term in terms):
            yield f"A {self.person} with a withheld level needs the model file."

    def _name(self, term: str) -> str:
        """Return a term's name for display, with the feature's label in place of its column."""
        if term == "intercept" and (baseline := _BASELINES.get(self.regression.link or "")):
            return f"log {baseline}"
        for feature, label in self.stored.labels.items():
            rest = term.removeprefix(feature)
            if rest != term and ":" not in rest and (rest[:1] == "=" or not rest.strip("'")):
                return label + rest.replace("=", ": ", 1)
        return term

    def _ratio(self, term: Term) -> str:
        """Write a term's ratio and its CI. The intercept and a spline's terms have none."""
        curved = {each.variable for each in self.stored.variables if each.knots}
        if term.term == "intercept" or curved & {
            x.rstrip("'") for x in (term.term, *term.term.split(":"))
        }:
            return wording.NO_VALUE
        if term.coefficient is None:
            return wording.NO_VALUE
        logs = [term.coefficient, *self.stored.limits.get(term.term, ())]
        unit = _readable_unit(logs, self.stored.standard_deviations.get(term.term))
        ratio, *limits = _ratios([unit * each for each in logs])
        interval = f" ({limits[0]}–{limits[1]})" if limits else ""
        return Numeral(ratio + interval + ("" if unit == 1 else f" per {Decimal(str(unit)):,f}"))


def _readable_unit(log_ratios: list[float], spread: float | None) -> float:
    """Return the increase in a feature for which its odds or hazard ratio is shown, usually 1.

    A ratio per single platelet reads 1.000, and one per mol/L is astronomical. These are given
    for the largest power of ten within the feature's standard deviation, `spread`.
    """
    if not spread:
        return 1
    unit: float = 10 ** floor(log10(spread))
    size = max(map(abs, log_ratios))
    is_unreadable = size < MIN_READABLE_LOG_RATIO if unit > 1 else size > MAX_READABLE_LOG_RATIO
    return unit if is_unreadable else 1


def _ratios(log_ratios: list[float]) -> list[Numeral]:
    """Write a ratio and its limits, with enough decimals to show how they differ from 1."""
    ratios = [exp(each) if each < _MAX_EXPONENT else inf for each in log_ratios]
    if abs(log_ratios[0]) >= 0.1:
        return [wording.measure(each) for each in ratios]
    digits = wording.decimals(1, ratios[0]) if min(ratios) > 1 or max(ratios) < 1 else 3
    return [wording.number(each, max(digits, wording.decimals(*ratios))) for each in ratios]


def _limits(term: Term) -> Numeral:
    if term.ci_low is None:
        return wording.NO_VALUE
    return Numeral(f"{wording.measure(term.ci_low)} to {wording.measure(term.ci_high)}")


def _exact(value: float | None) -> Numeral:
    return wording.NO_VALUE if value is None else Numeral(f"{value:.9g}")


def _sum(terms: list[Term]) -> str:
    if len(terms) <= _MAX_TERMS_SPELLED_OUT:
        return " + ".join(map(_product, terms)).replace("+ -", "- ") or "0"
    intercept = "with 1 for" if terms[0].term == "intercept" else "without"
    return f"the sum of each coefficient times its term, {intercept} the intercept"


def _product(term: Term) -> str:
    coefficient = WITHHELD if term.coefficient is None else _exact(term.coefficient)
    name = term.term if term.term.rstrip("'").isidentifier() else f"({term.term})"
    return coefficient if term.term == "intercept" else f"{coefficient} × {name}"


def _spline(name: str, knots: list[float]) -> Iterator[str]:
    def cube(knot: float) -> str:
        return f"max({name} {'+' if knot < 0 else '-'} {_exact(abs(knot))}, 0)^3"

    *others, before, last = knots
    yield f"{name} is a restricted cubic spline with knots at {', '.join(map(_exact, knots))}."
    for primes, knot in enumerate(others, start=1):
        share = (last - knot) / (last - before)
        cubes = (
            f"{cube(knot)} - {_exact(share)} × {cube(before)} + {_exact(share - 1)} × {cube(last)}"
        )
        yield name + "'" * primes + f" = ({cubes}) / {_exact((last - knots[0]) ** 2)}"
