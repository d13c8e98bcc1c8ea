"""Check each model's `features`, `formula` and score against a table, before any fit."""

from collections.abc import Iterable, Mapping

import numpy as np

from bench.arrays import Floats
from bench.data.fixes import Fix
from bench.data.table import Feature, Table
from bench.errors import UnusableFit, counted, suggest
from bench.plan.configs import Config
from bench.plan.stops import plan_error
from bench.privacy import MIN_PATIENTS
from bench.steps.catalogue import CATALOGUE, REGRESSORS
from bench.steps.entry import Entry
from bench.steps.model_matrix import evaluate, level_name, positions_of
from bench.steps.predictors import Predictors
from bench.suite.formula import Variable
from bench.suite.schema import Suite
from bench.suite.steps import EXPORTED, Model

_MAX_OF_SCALE = {"risk": 1, "percent": 100}
_SCALES = 'Set `scale` to "risk", "percent" or "points".'

_DROP_ADVICE = "and then `drop` the column, so that no other model sees it."


def predictors_of(suite: Suite, key: str, name: str, model: Model, entry: Entry) -> Predictors:
    """Return the columns and the formula that a model uses. Refuse keys that do not suit it."""
    if (model.use or name) == EXPORTED:
        if not model.is_exported:
            raise suite.error(key, f'an exported model needs use = "{EXPORTED}" and `path`.')
        return Predictors(tuple(model.features or ()))
    given = {each for each in model.model_fields_set if getattr(model, each)} - {"use", "label"}
    scoring = {"column", "equation", "scale"}
    for each in sorted(given - scoring if entry.is_score else given & scoring):
        message = "a score does not take this key" if entry.is_score else 'this needs use = "score"'
        raise suite.error(f"{key}.{each}", f"{message}. Remove it.")
    if entry.is_score and len(given - {"scale"}) != 1:
        raise suite.error(key, 'a score needs either "column" or "equation", in [models.NAME].')
    if "link" in given and not (entry.with_log_link or entry.link == "log"):
        able = ", ".join(name for name, each in REGRESSORS.items() if each.with_log_link)
        message = f"this needs a continuous outcome, and one of these models: {able}."
        raise suite.error(f"{key}.link", f"{message} Remove it, or change the model.")
    if entry.is_points and model.formula:
        message = "a points score finds its own cut-offs. List its predictors in `features`."
        raise suite.error(f"{key}.formula", message)
    stated = (entry.with_formula if model.formula else None) or entry
    for each in sorted(given & {"params", "tune", "sweep"} if stated.is_prespecified else ()):
        cause = f"{stated.title} takes no parameters."
        if entry.with_penalty:
            choice = 'For a penalty, give `alpha` or tune = "auto", and `features` but no formula.'
            raise suite.error(f"{key}.{each}", f"{cause} {choice}")
        changes = {"use": "sklearn.linear_model:LogisticRegression"}
        fix = Fix("penalised_logistic", "For a penalty", changes, table=key)
        raise plan_error(suite, f"{key}.{each}", cause, fix)
    if model.frame and isinstance(use := model.use or name, str) and use in CATALOGUE["model"]:
        raise suite.error(f"{key}.frame", "this is only for an estimator of your own. Remove it.")
    names = tuple(column for each in model.named_columns(name).values() for column in each)
    formula = model.terms if model.terms or entry.is_prespecified else None
    wording = (
        " ".join(model.formula.split()) if model.formula else counted(len({*names}), "feature")
    )
    return Predictors(names, formula, model.frame, wording)


def check_predictors(suite: Suite, table: Table, configs: Iterable[Config]) -> None:
    """Refuse a model whose features, formula or score cannot be taken from the table."""
    members = {member for config in configs for member in config.members}
    for member in sorted(members, key=lambda member: member.name):
        name = member.name if member.name in suite.models else member.name.partition("(")[0]
        setting, model = member.candidates[0].model, suite.models.get(name, Model())
        has_equation = setting.entry.is_prespecified or setting.entry.is_score
        if has_equation and not model.is_exported and (needs := table.outcome.refuses("equation")):
            message = f'{setting.entry.title} needs {needs}, which "{table.name}" does not have.'
            fix = "Remove it, or derive another target."
            raise suite.error(
                f"models.{name}" if name in suite.models else "matrix.model", f"{message} {fix}"
            )
        for key, error_message in _errors(table, name, model):
            if error_message:
                raise suite.error(f"models.{name}.{key}", error_message)
        if not setting.predictors.names and len(table.scores) == len(table.features):
            message = f'"{name}" has no feature in "{table.name}", as all are existing scores.'
            raise suite.error("matrix.model", f"{message} List them in its `features`.")


def _errors(table: Table, name: str, model: Model) -> Iterable[tuple[str, str]]:
    """Check a model's features, formula and score, and yield each suite key with its error.

    The error is "" for a valid key. The caller must stop at the first error, as later checks rely
    on the earlier ones.
    """
    if model.link == "log" and table.outcome.floor is None:
        rows = counted(int((table.outcome.y < 0).sum()), "row")
        cause = f'"{table.target}" is negative in {rows}, but a log link needs values of 0 or more.'
        yield "link", f"{cause} Remove it."
    named = model.named_columns(name)
    positions = positions_of([column for each in named.values() for column in each], table.features)
    for key, columns in named.items():
        yield from (
            (key, _why_not_a_feature(table, each)) for each in columns if each not in positions
        )
    for variable in dict.fromkeys(variable for term in model.terms for variable in term):
        yield "formula", _variable_error(table, variable, positions)
    for key in named.keys() & {"column", "equation"}:
        position = positions[named[key][0]]
        values = table.values[:, position]
        yield key, _score_error(table.features[position], values, model)
        yield "scale", _scale_error(values, model.scale)


def _why_not_a_feature(table: Table, name: str) -> str:
    """Explain why a name is not among the features of a table."""
    why = {column.casefold(): why for column, why in table.left_out.items()}.get(name.casefold())
    if name.casefold() == table.target.casefold():
        why = "the target"
    if why:
        return f'"{name}" is not a feature of "{table.name}" ({why}).'
    nearest = suggest(name, [feature.name for feature in table.features])
    return f'no feature "{name}" in "{table.name}". {nearest}'


def _variable_error(table: Table, variable: Variable, positions: Mapping[str, int]) -> str:
    expression = variable.expression
    features = [table.features[positions[name]] for name in expression.names]
    for feature in features:
        if feature.levels and (expression.arguments or variable.knots):
            return f'"{feature.name}" is a category, and takes no spline or transform.'
    try:
        values = evaluate(expression, positions, table.values)
    except UnusableFit as error:
        return f"{error}. Shift it, as in log(x + 1), or declare those values `missing`."
    if variable.as_category and not features[0].levels and np.isnan(values).any():
        return f'"{features[0].name}" would be imputed as a number. List it in `categorical`.'
    if variable.reference is not None:
        codes, counts = np.unique_counts(values[~np.isnan(values)])
        levels = [level_name(features[0], code) for code in codes[counts >= MIN_PATIENTS]]
        if variable.reference not in levels:
            nearest = suggest(variable.reference, levels)
            level = f'level "{variable.reference}" in {MIN_PATIENTS} rows or more'
            return f'"{expression.text}" has no {level}. {nearest}'
    return ""


def _score_error(feature: Feature, values: Floats, model: Model) -> str:
    if feature.levels:
        return (
            "this gives categories, but a score must be a number. "
            f"Map them to numbers in `equation`, {_DROP_ADVICE}"
        )
    if missing := int(np.isnan(values).sum()):
        return (
            f"this gives no score in {counted(missing, 'row')}. Leave them out with the data set's "
            f"`where`, or fill the missing values with coalesce() in `equation`, {_DROP_ADVICE}"
        )
    return ""


def _scale_error(values: Floats, scale: str | None) -> str:
    fits = scale == "points" or 0 <= values.min() <= values.max() <= _MAX_OF_SCALE[scale or "risk"]
    if scale is None and not (fits and len(np.unique(values)) > 2):
        return f"the score's values do not show that it is a risk. {_SCALES}"
    if not fits:
        highest = _MAX_OF_SCALE[str(scale)]
        return f"this score is not within 0 and {highest}, as a {scale} is. {_SCALES}"
    return ""
