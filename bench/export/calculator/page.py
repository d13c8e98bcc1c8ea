"""Render the calculator as one HTML page, with its form, its evaluator and its style."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from bench.data.table import Description
from bench.errors import BenchError, counted
from bench.export.calculator.derive import PAIR_BASE
from bench.export.calculator.form import Field, Form, plan_form
from bench.export.calculator.wording import class_names, describe
from bench.portable import schema
from bench.portable.evaluate import Evaluator
from bench.portable.terms import features_in

MAX_FEATURES = 500
OTHER = "(other)"  # The value of the option for a category that the model does not list.
_SCRIPTS = ("columns.js", "model.js", "fields.js", "page.js")


@dataclass(frozen=True)
class Control:
    """A field as the page shows it."""

    position: int
    kind: str
    name: str
    label: str
    unit: str | None
    hint: str
    options: list[tuple[str, str]]  # The value and the text of each.
    has_keypad: bool  # A phone's keypad of digits, which may lack a minus sign.


def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def render_page(document: schema.Document, title: str | None, population: str | None) -> str:
    """Return the calculator's HTML. `title` and `population` replace the model's own words."""
    read = {name for term in document.terms for name in features_in(term.value)}
    if not 0 < len(read) <= MAX_FEATURES:
        raise BenchError(
            f"The model uses {counted(len(read), 'feature')}, and a calculator can ask for 1 to "
            f"{MAX_FEATURES}. Export another config."
        )
    features = [each for each in document.features if each.name in read]
    unused = {each.name for each in document.features} - read
    form = plan_form(Evaluator(document).features, document.reading, unused)
    inputs = {each.name: each for each in (*document.features, *document.sources)}
    level_labels = defaultdict(dict, document.about.level_labels)
    controls = [
        _control(each, inputs[each.description.name], level_labels[each.description.name])
        for each in form.fields
    ]
    data = {
        "form": _form(form, inputs, controls),
        "model": _model(document, features),
        "features": [
            _feature(feature, form, planned["column"], level_labels[feature.name])
            for feature, planned in zip(features, form.features, strict=True)
        ],
        "outcome": _outcome(document),
    }
    return _template().render(
        about=describe(document, title, population),
        outcome=data["outcome"],
        has_interval=document.limits is not None,
        controls=controls,
        data=data,
        style=asset("page.css"),
        script="\n".join(['"use strict";', *map(asset, _SCRIPTS)]),
    )


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    environment.filters["digest"] = _digest
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(asset("page.html"))


def _digest(source: str) -> str:
    """Return the hash by which the Content-Security-Policy allows this script or style alone."""
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"


def _level_names(about: Description, labels: Mapping[str, str]) -> dict[str, str]:
    """Return any words for a column's levels: the suite's `labels`, or the file's."""
    if about.kind != "flag":
        return {**(dict(about.value_labels) if about.kind == "number" else {}), **labels}
    no, yes = labels.get("false", "No"), labels.get("true", "Yes")
    return {"false": no, "0": no, "true": yes, "1": yes}


def _control(field: Field, column: schema.Input, labels: Mapping[str, str]) -> Control:
    about = field.description
    names = _level_names(about, {} if field.is_replaced else labels)
    options = [(option, names.get(option, option)) for option in field.options]
    if field.kind == "choice" and (about.kind == "text" or column.kind == "category"):
        options.append((OTHER, "None of these"))
    label, unit = column.label or about.name, about.unit
    hint = "Two numbers, such as 120/80" if field.kind == "pair" else ""
    if field.kind == "number" and column.range:
        hint = "Study range: {:.12g} to {:.12g}".format(*column.range).replace("-", "−")
    if field.kind == "number" and names:  # Such as the ends of a scale.
        known = (f"{code}: {name}" for code, name in names.items() if code not in about.missing)
        hint = "; ".join([hint, *known])
    if field.is_replaced and column.label not in (None, about.label):
        # The suite's label is that of the derived column, which may have another unit.
        hint = f'As the study recorded it. The model computes "{label}" from it. {hint}'
        label = about.label or about.name
    return Control(
        position=field.position,
        kind=field.kind,
        name=about.name,
        label=label,
        unit=None if label.endswith((f", {unit}", f"({unit})")) else unit,
        hint=hint,
        options=options,
        has_keypad=field.kind == "number" and about.span is not None and about.span[0] >= 0,
    )


def _form(
    form: Form, inputs: Mapping[str, schema.Input], controls: list[Control]
) -> dict[str, Any]:
    labels = {name: each.label for name, each in inputs.items()}
    fields = [
        {
            "position": field.position,
            "kind": field.kind,
            "options": len(field.options),
            "missing": field.description.missing if field.kind != "choice" else (),
            "unit": field.description.unit,
            "decimal": field.description.decimal,
            "span": field.description.span,
            **({"base": PAIR_BASE} if field.kind == "pair" else {}),
        }
        for field in form.fields
    ]
    columns = [each | {"label": labels.get(each["name"]) or each["name"]} for each in form.columns]
    for control in controls:
        columns[control.position]["label"] = control.label
    return {"fields": fields, "columns": columns, "features": form.features}


def _feature(
    feature: schema.Feature, form: Form, column: int, labels: Mapping[str, str]
) -> dict[str, Any]:
    """Return what the page needs to name a feature's values, flag them and compare them."""
    about = form.descriptions[column]
    return {
        "column": column,
        "levels": feature.levels if feature.kind == "category" else (),
        "names": list(_level_names(about, labels).items()),
        "range": None if feature.kind == "category" else feature.range,
        "typical": feature.typical,
        "had_missing": feature.had_missing,
        "is_date": about.kind == "date",
        "is_derived": about.stage == "derived",
    }


def _model(document: schema.Document, features: list[schema.Feature]) -> dict[str, Any]:
    """Return the part of the document that `model.js` evaluates."""
    model = document.model_dump(include={"members", "calibration", "floor", "limits"})
    positions = {term.name: at for at, term in enumerate(document.terms)}
    for score in (score for member in model["members"] for score in member["scores"]):
        score["coefficients"] = [(positions[n], each) for n, each in score["coefficients"].items()]
    return model | {
        "features": [{"name": each.name, "fill": each.fill} for each in features],
        "terms": [term.value for term in document.terms],
        "times": document.about.outcome.times,
    }


def _outcome(document: schema.Document) -> dict[str, Any]:
    """Return the `kind` of result, and the `main` output. None is the most probable class."""
    outcome = document.about.outcome
    if outcome.kind == "continuous":
        return {"kind": "value", "main": 0}
    if outcome.kind == "time_to_event":
        return {"kind": "risk", "main": 0}
    if len(outcome.outputs) == 2:
        return {"kind": "risk", "main": 1, "threshold": document.threshold}
    return {"kind": "classes", "main": None, "names": class_names(document.about)}
