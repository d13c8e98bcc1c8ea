"""Inspect a step before any fit, to find errors in the suite and to learn what data it accepts."""

import inspect
import re
import warnings
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from importlib import import_module
from io import StringIO
from typing import Any

from bench.errors import suggest
from bench.steps.setting import Setting, library_entry
from bench.steps.survival import Statuses, adapter_of
from bench.steps.training import sees_resampled_rows, share_held_out, takes_weights

_NEEDS = {
    "classification": ("predict_proba", "decision_function"),
    "regression": ("predict",),
    "survival": ("predict_proba", "decision_function", "predict"),
    "resampler": ("fit_resample",),
    "outliers": ("fit_resample",),
    "imputer": ("transform",),
    "scaler": ("transform",),
    "selector": ("transform",),
}
_UNSUITED = {"classifier": {"regression"}, "regressor": {"survival"}}


@dataclass(frozen=True)
class Traits:
    """What a step can handle, or what is wrong with its declaration in the suite."""

    takes_weights: bool = True
    takes_missing: bool = True
    error: str = ""
    parameter: str = ""  # The hyperparameter that `error` is about, or empty if it is `use`.
    share_held_out: float = 0.0  # Of a model's training rows, before they are resampled.
    no_resampling: str = ""  # Why a model cannot follow a resampler.
    needs_weights: bool = False  # Whether it is a classifier fitted under censoring weights.


def inspect_step(setting: Setting) -> Traits:
    """Import and build a step without fitting it, and return its traits."""
    if not setting.has_estimator:
        name = next(iter(setting.params), "")
        return Traits(error=name and f'"{setting.use}" takes no parameters.', parameter=name)
    for name, reason in setting.entry.refused_params.items():
        if name in setting.params:
            return Traits(error=reason, parameter=name)
    # These need no inspection, which spares their runs the import of scikit-learn.
    if setting.entry.is_prespecified or setting.entry.is_score:
        return Traits(takes_missing=False)
    is_plain = setting.is_built_in and not setting.params
    if is_plain and (setting.entry.numpy_only or setting.axis == "scaler"):
        return Traits()
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
        try:
            template = setting.template()
            if setting.entry.library:
                import_module(setting.entry.library)
        except (Exception, SystemExit) as error:
            return Traits(error=_import_error(setting, error))
        if not hasattr(template, "fit") and not hasattr(template, "fit_resample"):
            return Traits(error=f"{setting.entry.title} is not an estimator: it has no fit method.")
        valid = _parameters(setting, template)
        for name in setting.params:
            if valid is not None and name.partition("__")[0] not in valid:
                message = f"{setting.entry.title} has no such parameter. {suggest(name, valid)}"
                return Traits(error=message, parameter=name)
        try:
            return _traits(setting, setting.build(seed=0))
        except Exception as error:
            name = next((name for name in setting.params if name in str(error)), "")
            return Traits(error=f"{str(error).rstrip('.')}.", parameter=name)


def _import_error(setting: Setting, error: BaseException) -> str:
    if re.search(r"Library not loaded: \S*libomp", str(error)):  # What macOS says.
        return f"{setting.entry.title} needs the OpenMP library. Run: brew install libomp"
    module, _, name = setting.entry.target.partition(":")
    if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
        if requirement := setting.entry.requirement:
            return f"{setting.entry.title} is not installed. Run: pip install {requirement[-1]}"
        return f'no module "{error.name}". Install it, or put its file beside the suite.'
    if isinstance(error, AttributeError) and error.name == name:
        classes = [word for word in dir(error.obj) if word[:1].isupper()]
        return f'module "{module}" has no "{name}". {suggest(name, classes)}'
    return f'importing "{module}" failed: {type(error).__name__}: {error}'


def _parameters(setting: Setting, template: Any) -> list[str] | None:
    """Return the names of the hyperparameters that a step accepts, or None if it accepts any."""
    kind = template if isinstance(template, type) else type(template)
    signature = inspect.signature(kind).parameters.values()
    names = [parameter.name for parameter in signature if parameter.kind != parameter.VAR_KEYWORD]
    if template is not kind and hasattr(template, "get_params"):
        names += template.get_params(deep=True)
    if len(names) >= len(signature):
        return names
    with suppress(Exception):
        blank = kind()
        if entry := library_entry(blank):
            return [*names, *blank.get_params(), *entry.quiet, *entry.further_params]
    return None


def _traits(setting: Setting, estimator: Any) -> Traits:
    from sklearn.base import is_classifier, is_regressor
    from sklearn.utils import get_tags

    needs = _NEEDS[setting.task if setting.axis == "model" else setting.axis]
    has_tags = hasattr(estimator, "__sklearn_tags__")
    if setting.axis == "model" and has_tags and not setting.is_built_in:
        for name, fits in (("classifier", is_classifier), ("regressor", is_regressor)):
            if setting.task in _UNSUITED[name] and fits(estimator):
                raise TypeError(f"{setting.entry.title} is a {name}, which this outcome cannot use")
    if not any(hasattr(estimator, name) for name in needs) and not (
        setting.axis == "model" and setting.is_built_in
    ):
        has = "is a regressor, with" if has_tags and is_regressor(estimator) else "has"
        raise TypeError(f"{setting.entry.title} {has} no {' or '.join(needs)} method")
    if setting.is_built_in:
        _check_values(estimator)
    # A user's class may well take missing values without declaring it, so it gets to try.
    missing = not setting.is_built_in or setting.axis in ("imputer", "scaler", "outliers")
    if setting.axis == "model" and setting.entry.numpy_only:
        missing = False
    elif not missing:
        tags = None if library_entry(estimator) else get_tags(estimator)
        missing = tags is None or tags.input_tags.allow_nan or tags.no_validation
    if setting.axis != "model":
        return Traits(takes_missing=missing)
    held, reason = share_held_out(estimator), sees_resampled_rows(estimator)
    weighted = bool(setting.entry.adapter) and adapter_of(setting, estimator) is Statuses
    return Traits(takes_weights(estimator), missing, "", "", held, reason, weighted)


def _check_values(estimator: Any) -> None:
    """Raise an error if a built-in step has a hyperparameter with an invalid value."""
    if hasattr(estimator, "check_params"):
        estimator.check_params()
    elif not library_entry(estimator):
        # scikit-learn checks parameters before data, and has no public way to check only them.
        try:
            getattr(estimator, "fit_resample", getattr(estimator, "fit", None))(None, None)  # type: ignore[misc]
        except Exception as error:
            if type(error).__name__ == "InvalidParameterError":
                raise
