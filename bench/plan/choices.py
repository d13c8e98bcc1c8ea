"""Resolves the names in a suite's matrix to steps with hyperparameters, and checks them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import Any

from bench.arrays import digest
from bench.errors import suggest
from bench.fingerprint import fingerprint
from bench.memo import Memo, RemoteCall
from bench.plan.candidates import TableSize, automatic, grid, searched, trials
from bench.plan.configs import Threshold
from bench.plan.predictors import predictors_of
from bench.steps.catalogue import CATALOGUE
from bench.steps.code import Fingerprinter
from bench.steps.inspection import Traits, inspect_step
from bench.steps.setting import DEFAULT_TASK, Setting
from bench.steps.user_modules import UserModules
from bench.suite.schema import SECTIONS, Suite
from bench.suite.steps import AUTO, Model, Step, is_import_path

MAX_SETTINGS = 20_000
THRESHOLDS = {
    "default": "",
    "accuracy": "the threshold of highest inner accuracy",
    "youden": "the threshold of highest inner Youden index",
    "f1": "the threshold of highest inner F1",
    "fixed": "a threshold of {}",
    "sensitivity": "the threshold for an inner sensitivity of {}",
    "specificity": "the threshold for an inner specificity of {}",
    "cost": "the threshold of least inner cost, a missed case costing {} false alarms",
}


@dataclass(frozen=True, eq=False)
class Choice:
    """One value of a matrix axis, such as one model, with each of its hyperparameter candidates."""

    name: str
    fixed: dict[str, Any]
    grid: tuple[dict[str, Any], ...]
    settings: tuple[Setting, ...]


@dataclass
class Resolver:
    """Turns the names of a suite's steps into `Choice` objects, or raises a `SuiteError`."""

    suite: Suite
    memo: Memo
    code: Fingerprinter
    traits: dict[str, Traits] = field(default_factory=dict)
    size: TableSize | None = None  # Unknown if every data set is absent.
    task: str = DEFAULT_TASK
    _choices: dict[tuple[str, str], list[Choice]] = field(default_factory=dict, init=False)

    @property
    def user_modules(self) -> UserModules:
        return UserModules(self.code.sources, self.code.folders)

    def declared(self, axis: str) -> dict[str, Step]:
        """Return the steps that the suite declares for an axis, as in [models.NAME]."""
        steps: dict[str, Step] = getattr(self.suite, SECTIONS[axis])
        return steps

    def choices(self, axis: str, name: str, key: str) -> list[Choice]:
        """Return the choice that a name stands for, or one for each value of its sweep.

        `key` is the place in the suite at which an error is reported.
        """
        if (axis, name) not in self._choices:
            declared = self.declared(axis)
            if name in declared:
                key = f"{SECTIONS[axis]}.{name}"
            elif name not in CATALOGUE[axis] and ":" not in name:
                ensembles = self.suite.ensembles if axis == "model" else {}
                nearest = suggest(name, [*declared, *ensembles, *CATALOGUE[axis]])
                raise self.suite.error(key, f'no {axis} "{name}". {nearest}')
            self._choices[axis, name] = self._expand(axis, name, declared.get(name, Step()), key)
        return self._choices[axis, name]

    def built_in(self, axis: str, name: str) -> Choice:
        """Return a built-in step with its defaults, even if the suite redefines its name."""
        return self._expand(axis, name, Step(), "")[0]

    def _expand(self, axis: str, name: str, step: Step, key: str) -> list[Choice]:
        use = name if step.use is None else step.use
        use_key = f"{key}.use" if name in self.declared(axis) else key
        if isinstance(step, Model) and step.is_imported:
            message = "predictions made elsewhere cannot be part of an ensemble. Remove them there."
            raise self.suite.error(key, message)
        if isinstance(use, str) and use not in CATALOGUE[axis] and not is_import_path(use):
            fix = suggest(use, CATALOGUE[axis])
            message = f'no built-in {axis} "{use}". {fix} Your own is "package.module:Class".'
            raise self.suite.error(use_key, message)
        count = trials(step) * prod(map(len, step.sweep.values()))
        if count > MAX_SETTINGS:
            message = f"it has {count:,} candidates, and the limit is {MAX_SETTINGS:,}."
            raise self.suite.error(key, f"{message} Use fewer values.")
        if step.tune == AUTO and not (axis == "model" and use in [*CATALOGUE[axis]]):
            fix = "Give a list or a range for each parameter, such as tune = { C = [0.1, 1.0] }."
            raise self.suite.error(f"{key}.tune", f'"auto" is only for built-in models. {fix}')
        candidates = searched(step, self.suite.seed, self.memo)
        if step.tune == AUTO and self.size:
            candidates = automatic(use, [*step.params, *step.sweep], self.size)
        tried = tuple(map(_typed, candidates))
        model = step if isinstance(step, Model) else Model()
        task = self.task if axis == "model" else DEFAULT_TASK
        named = dict.fromkeys(
            [*step.params, *step.sweep, *tried[0], *["alpha"] * (step.tune == AUTO)]
        )
        entry = Setting(axis, use, {} if model.formula else named, task=task, link=model.link).entry
        predictors = predictors_of(self.suite, key, name, model, entry)
        choices, shared = [], (predictors, task, model.threads, model.link)
        has_scale = entry.is_score and not model.is_exported
        scale = {"scale": model.scale or "risk"} if has_scale else {}
        for swept in map(_typed, grid(step.sweep)):
            fixed = {**_typed(step.params), **swept}
            settings = tuple(
                Setting.of(axis, use, fixed | tuned | scale, self.code, self.memo, *shared)
                for tuned in tried
            )
            for setting in settings:
                if (traits := self._inspect(setting)).error:
                    place = _place_of(traits.parameter, step, key) or use_key
                    raise self.suite.error(place, traits.error)
            choices.append(Choice(_swept_name(name, swept), fixed, tried, settings))
        return choices

    def _inspect(self, setting: Setting) -> Traits:
        """Find out, without a fit, what a step accepts and whether its parameters are valid."""
        if setting.key not in self.traits:
            key = digest("traits", setting.key, fingerprint("bench.steps.inspection"))
            call: Callable[[], Traits] = RemoteCall(partial(inspect_step, setting))
            if not setting.is_built_in:
                modules = self.user_modules if isinstance(setting.use, str) else UserModules()
                call = modules.installed()(partial(inspect_step, setting))
            # An error is not cached, as installing a package can fix it.
            self.traits[setting.key] = self.memo(key, call, lambda found: not found.error)
        return self.traits[setting.key]

    def thresholds(self, name: str | float) -> list[tuple[str, Threshold]]:
        """Return the named threshold rules that one value of the `threshold` axis stands for."""
        if not isinstance(name, str):
            return [(f"{name:g}", self._threshold("fixed", {"value": name}, "matrix.threshold"))]
        step, key = self.suite.thresholds.get(name), f"thresholds.{name}"
        if step is None:
            step, key = Step(), "matrix.threshold"
        rule = name if step.use is None else str(step.use)
        if rule not in THRESHOLDS:
            if name in self.suite.thresholds:
                message = f'no built-in threshold "{rule}". {suggest(rule, THRESHOLDS)}'
                raise self.suite.error(f"{key}.use", message)
            nearest = suggest(rule, [*self.suite.thresholds, *THRESHOLDS])
            if rule.replace(".", "", 1).isdecimal():
                nearest = "Write a number without quotes."
            raise self.suite.error(key, f'no threshold "{rule}". {nearest}')
        if step.tune:
            raise self.suite.error(f"{key}.tune", "a threshold cannot be tuned. Use `sweep`.")
        return [
            (_swept_name(name, swept), self._threshold(rule, {**step.params, **swept}, key))
            for swept in map(_typed, grid(step.sweep))
        ]

    def _threshold(self, rule: str, params: dict[str, Any], key: str) -> Threshold:
        if "{}" not in THRESHOLDS[rule]:
            if params:
                raise self.suite.error(key, f'"{rule}" takes no parameters.')
            return Threshold(rule)
        value = params.get("value")
        top, allowed = (1e9, "above 0") if rule == "cost" else (1, "above 0 and at most 1")
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if params.keys() != {"value"} or not is_number or not 0 < params["value"] <= top:
            example = f'[thresholds.NAME] with use = "{rule}" and params = {{ value = 0.9 }}'
            raise self.suite.error(key, f"it needs one value, {allowed}. For example: {example}.")
        return Threshold(rule, float(params["value"]))


def _place_of(parameter: str, step: Step, key: str) -> str:
    """Return the suite's key at which a parameter is given, or "" if it is not."""
    tables = {"params": step.params, "tune": step.space, "sweep": step.sweep}
    return next((f"{key}.{t}.{parameter}" for t, table in tables.items() if parameter in table), "")


def _typed(params: dict[str, Any]) -> dict[str, Any]:
    """Convert "none" to None, and keys made of digits to integers, as TOML has neither."""

    def typed(value: Any) -> Any:
        if isinstance(value, dict):
            return {int(k) if str(k).isdecimal() else k: typed(v) for k, v in value.items()}
        return None if isinstance(value, str) and value == "none" else value

    return {name: typed(value) for name, value in params.items()}


def _swept_name(name: str, swept: dict[str, Any]) -> str:
    """Return the name of one value of a sweep, such as "knn(n_neighbors=5)"."""

    def shown(value: Any) -> str:
        if isinstance(value, list | tuple):
            return "x".join(map(shown, value))
        return str(value).lower() if value is None or type(value) is bool else str(value)

    values = ", ".join(f"{parameter}={shown(value)}" for parameter, value in swept.items())
    return f"{name}({values})" if swept else name
