"""Expands a suite's matrix into configs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from bench.data.fixes import Fix
from bench.errors import suggest
from bench.outcomes import Outcome
from bench.plan.choices import THRESHOLDS, Choice, Resolver
from bench.plan.configs import BASELINE, Combination, Config, Member, Threshold
from bench.plan.stops import plan_error
from bench.steps.setting import Pipeline
from bench.suite.schema import AXES, SECTIONS, Suite
from bench.suite.steps import Ensemble

MAX_CONFIGS = 20_000
MAX_CANDIDATES = 500_000
CALIBRATIONS = ("none", "sigmoid", "isotonic")
DEFAULT_AXES = dict.fromkeys(AXES, "none")
DEFAULT_AXES |= {"imputer": "median", "scaler": "standard", "threshold": "default"}
_PREPARING = AXES[: AXES.index("model")]
_WORD_FOR_NONE = {"imputer": "unimputed", "scaler": "unscaled"}
_LEARNT_OF_A_SCORE = {  # By `update`.
    None: ", with risks fitted to its points",
    "intercept": ", with a new intercept or baseline",
    "slope": ", with a new intercept or baseline and a new slope",
}
_ENSEMBLE_TITLES = {
    "soft": "the mean prediction",
    "hard": "a hard vote",
    "weighted_soft": "the weighted mean prediction",
    "weighted_hard": "a weighted hard vote",
    "stacking": "a stack",
    "greedy": "the mean prediction, weighted by greedy ensemble selection, of all the settings",
}


@dataclass(frozen=True, eq=False)
class _Model:
    """A value of the model axis: one model, or an ensemble."""

    name: str
    members: list[Choice]
    combination: Combination | None
    title: str

    @property
    def is_score(self) -> bool:
        return not self.combination and self.members[0].settings[0].entry.is_score

    @property
    def stands_alone(self) -> bool:
        return not self.combination and _stands_alone(self.members[0])


@dataclass
class ConfigBuilder:
    """Builds a suite's configs. Those that hold the same pipeline share one `Member`."""

    resolver: Resolver
    outcome: type[Outcome]
    _members: dict[tuple[Choice, ...], Member] = field(default_factory=dict)
    _candidates: int = 0

    @property
    def suite(self) -> Suite:
        return self.resolver.suite

    def configs(self) -> list[Config]:
        """Return every config but the baseline."""
        matrix, resolver = self.suite.matrix, self.resolver
        self._check_unused_sections()
        steps = [self._axis(axis) for axis in _PREPARING]
        names = dict.fromkeys(name for name in matrix.model if name != BASELINE)
        models = [model for name in self._fitted(names) for model in self._models(name)]
        calibrations = dict.fromkeys(matrix.calibration)
        for name in calibrations:
            if name not in CALIBRATIONS:
                message = f'no calibration "{name}". {suggest(name, CALIBRATIONS)}'
                raise self.suite.error("matrix.calibration", message)
        thresholds = [t for n in dict.fromkeys(matrix.threshold) for t in resolver.thresholds(n)]
        count = prod(map(len, steps)) * len(models) * len(calibrations) * len(thresholds)
        if count > MAX_CONFIGS:
            message = (
                f"it has {count:,} configs, and the limit is {MAX_CONFIGS:,}. Split the suite."
            )
            raise self.suite.error("matrix", message)
        configs = [
            self._config(preparation, model, calibration, *threshold)
            for preparation in product(*steps)
            for model, calibration, threshold in product(models, calibrations, thresholds)
            if not model.stands_alone
        ]
        # A score is tested as it is, and also with each calibration that is listed.
        for model in (model for model in models if model.stands_alone):
            plain = tuple(resolver.built_in(axis, DEFAULT_AXES[axis]) for axis in _PREPARING)
            for calibration, threshold in product({"none": None} | calibrations, thresholds):
                configs.append(self._config(plain, model, calibration, *threshold))
        # Imported predictions have no inner folds, on which to calibrate or to learn a threshold.
        given = [each for each in thresholds if not each[1].is_learnt]
        for name in filter(self._is_imported, names):
            configs += [self._imported(name, *t) for t in given or resolver.thresholds("default")]
        for name, uses in Counter(config.name for config in configs).items():
            if uses > 1:
                fix = "Rename a step, or remove a repeated value."
                raise self.suite.error("matrix", f'two configs would be named "{name}". {fix}')
        return configs

    def _is_imported(self, name: str) -> bool:
        return name in self.suite.models and self.suite.models[name].is_imported

    def _fitted(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self._is_imported(name)]

    def _imported(self, name: str, threshold_name: str, threshold: Threshold) -> Config:
        axes = DEFAULT_AXES | {"model": name, "threshold": threshold_name}
        path = self.suite.models[name].path
        phrases = [
            f"predictions made outside foldbench{f' ({Path(path).name})' if path else ''}",
            THRESHOLDS[threshold.rule].format(f"{threshold.value:g}"),
        ]
        description = ", ".join(filter(None, phrases))
        return Config(" + ".join(_name_words(axes)), axes, description, (), threshold=threshold)

    def _check_unused_sections(self) -> None:
        """Check every declared step and ensemble, even those that the matrix does not use."""
        for axis in SECTIONS:
            for name in self.resolver.declared(axis):
                if name in ("none", BASELINE):
                    message = f'"{name}" is a reserved name. Choose another.'
                    raise self.suite.error(f"{SECTIONS[axis]}.{name}", message)
                if not (axis == "model" and self._is_imported(name)):
                    self.resolver.choices(axis, name, "")
        for name in self.suite.thresholds:
            self.resolver.thresholds(name)
        for name in self.suite.ensembles:
            if name in self.suite.models or name == BASELINE:
                raise self.suite.error(f"ensembles.{name}", "a model has this name. Rename one.")
            self._models(name)

    def _axis(self, axis: str) -> list[Choice]:
        names = dict.fromkeys(getattr(self.suite.matrix, axis))
        return [c for name in names for c in self.resolver.choices(axis, name, f"matrix.{axis}")]

    def _models(self, name: str) -> list[_Model]:
        if name in self.suite.ensembles:
            return [self._ensemble(name, self.suite.ensembles[name])]
        choices = self.resolver.choices("model", name, "matrix.model")
        return [_Model(choice.name, [choice], None, _title(choice)) for choice in choices]

    def _ensemble(self, name: str, ensemble: Ensemble) -> _Model:
        def models(listed: list[str], key: str) -> list[Choice]:
            if nested := [member for member in listed if member in self.suite.ensembles]:
                raise self.suite.error(key, f'"{nested[0]}" is an ensemble. List only models.')
            return [c for member in listed for c in self.resolver.choices("model", member, key)]

        key = f"ensembles.{name}"
        others = [m for m in self.suite.matrix.model if m not in {*self.suite.ensembles, BASELINE}]
        pool = models(ensemble.members or self._fitted(dict.fromkeys(others)), f"{key}.members")
        if not ensemble.members:  # A score joins only where it is listed.
            pool = [choice for choice in pool if not _stands_alone(choice)]
        eligible = len({_algorithm(c) for c in pool}) if ensemble.one_per_algorithm else len(pool)
        top = None if ensemble.kind == "greedy" else ensemble.top  # There it is only a limit.
        if not pool and not top:
            raise self.suite.error(key, 'it has no models to select from. List some in "members".')
        if (top or 0) > eligible:
            message = f"it is {ensemble.top}, but only {eligible} can be picked."
            if not eligible:
                raise self.suite.error(f"{key}.top", f'{message} List some in "members".')
            fix = Fix("fewer_members", "To pick all of those", {"top": eligible}, table=key)
            raise plan_error(self.suite, f"{key}.top", message, fix)
        if ensemble.weights and len(ensemble.weights) != len(pool):
            message = f"it needs {len(pool)} numbers, as each value of a sweep is a member."
            raise self.suite.error(f"{key}.weights", message)
        who = ", ".join(choice.name for choice in pool)
        if top:
            each = ", at most one of each algorithm" if ensemble.one_per_algorithm else ""
            who = f"the {ensemble.top} of {len(pool)} models with the best inner score{each}"
        title, final = f"{_ENSEMBLE_TITLES[ensemble.kind]} of {who}", None
        if ensemble.kind == "stacking":
            on_top, *more = (
                models([ensemble.final], f"{key}.final")
                if ensemble.final
                else [self.resolver.built_in("model", self.outcome.regression)]
            )
            if on_top.settings[0].predictors.names:
                message = (
                    "this model is given the members' predictions, so it cannot have `features` or "
                    "a `formula`. Choose another."
                )
                raise self.suite.error(f"{key}.final", message)
            if more:
                raise self.suite.error(f"{key}.final", "needs one model, not a sweep. Use `tune`.")
            steps = [self.resolver.built_in("imputer", "none")]
            if self.outcome.has_unit and ensemble.final and on_top.settings[0].is_built_in:
                # The members' predictions are in the outcome's unit.
                steps.append(self.resolver.built_in("scaler", "standard"))
            final = self._member(tuple(steps), on_top)
            title += f", with {_title(on_top)} on top"
        weights = tuple(ensemble.weights) if ensemble.weights else None
        combination = Combination(
            ensemble.kind, ensemble.top, ensemble.one_per_algorithm, weights, final
        )
        return _Model(name, pool, combination, title)

    def baseline(self) -> Config:
        model = self.resolver.built_in("model", BASELINE)
        member = self._member((self.resolver.built_in("imputer", "none"),), model)
        return Config(BASELINE, DEFAULT_AXES | {"model": BASELINE}, _title(model), (member,))

    def _config(
        self,
        preparation: tuple[Choice, ...],
        model: _Model,
        calibration: str,
        threshold_name: str,
        threshold: Threshold,
    ) -> Config:
        names = [*(choice.name for choice in preparation), model.name, calibration, threshold_name]
        axes = dict(zip(AXES, names, strict=True))
        if self.suite.matrix.resample_first:
            imputer, outliers, scaler, selector, resampler = preparation
            preparation = (imputer, outliers, resampler, scaler, selector)
        if not model.combination:
            preparation = self._steps_before(model.members[0], preparation)
        is_as_it_is = model.is_score and model.members[0].settings[0].is_fixed
        is_as_it_is &= calibration == "none"
        if is_as_it_is and threshold.rule == "default":
            threshold = self._own_threshold(model.name) or threshold
        phrases = [
            *map(_title, preparation),
            model.title,
            "" if calibration == "none" else f"{calibration} calibration",
            THRESHOLDS[threshold.rule].format(f"{threshold.value:g}"),
        ]
        return Config(
            name=" + ".join(_name_words(axes)),
            axes=axes,
            description=", ".join(filter(None, phrases)),
            members=tuple(self._member(preparation, choice) for choice in model.members),
            combination=model.combination,
            calibration=calibration,
            threshold=threshold,
            has_limits=self.outcome.has_unit and not is_as_it_is,
        )

    def _own_threshold(self, name: str) -> Threshold | None:
        """Return the threshold that an exported model came with, unless it is the default one."""
        model = self.suite.models.get(name)
        value = model.data.threshold if model and model.is_exported else None
        return None if value in (None, Threshold("default").value) else Threshold("fixed", value)

    def _steps_before(self, model: Choice, steps: tuple[Choice, ...]) -> tuple[Choice, ...]:
        """Return the preparation steps that apply to a model.

        An existing score gets none, and a points score only the imputation that its card can state.
        A prespecified regression gets no scaler unless a selector or a resampler needs one, and a
        model that takes a data frame never does.
        """
        setting = model.settings[0]
        if setting.entry.is_score:
            return (self.resolver.built_in("imputer", "none"),)
        if setting.entry.is_points:
            return (self.resolver.built_in("imputer", "median"),)
        active = {step.settings[0].axis for step in steps if step.settings[0].has_estimator}
        unscaled = setting.entry.is_prespecified and not active & {"selector", "resampler"}
        unscaled |= setting.predictors.frame
        return tuple(s for s in steps if not (unscaled and s.settings[0].axis == "scaler"))

    def _member(self, preparation: tuple[Choice, ...], model: Choice) -> Member:
        choices = (*self._steps_before(model, preparation), model)
        if choices not in self._members:
            self._candidates += prod(len(choice.grid) for choice in choices)
            if self._candidates > MAX_CANDIDATES:
                message = f"it has over {MAX_CANDIDATES:,} candidates to tune. Use smaller grids."
                raise self.suite.error("matrix", message)
            self._members[choices] = _member(choices)
        return self._members[choices]


def _member(choices: tuple[Choice, ...]) -> Member:
    """Build a member, with a candidate for each combination of tuned hyperparameters."""
    # ParameterGrid sorts by name, and a pipeline's parameters start with the name of their step.
    by_axis = sorted(choices, key=lambda choice: choice.settings[0].axis)
    candidates, grid = [], []
    for positions in product(*(range(len(choice.grid)) for choice in by_axis)):
        at = dict(zip(by_axis, positions, strict=True))
        imputer, *steps, model = (choice.settings[at[choice]] for choice in choices)
        active = (step for step in steps if step.has_estimator or step.entry.weighs_rows)
        candidates.append(Pipeline((imputer, *active), model))
        grid.append(dict(item for c in by_axis for item in _labelled(c, c.grid[at[c]])))
    fixed = dict(item for choice in by_axis for item in _labelled(choice, choice.fixed))
    return Member(choices[-1].name, _algorithm(choices[-1]), tuple(candidates), tuple(grid), fixed)


def _labelled(choice: Choice, params: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    axis = choice.settings[0].axis
    prefix = "" if axis == "model" else f"{axis}__"
    return ((prefix + name, value) for name, value in params.items())


def _stands_alone(model: Choice) -> bool:
    """Return whether a model is a score, to which the matrix's preparation steps do not apply."""
    return model.settings[0].entry.is_score or model.settings[0].entry.is_points


def _algorithm(choice: Choice) -> str:
    entry = choice.settings[0].entry
    return entry.target.rpartition(":")[2] or entry.title


def _title(choice: Choice) -> str:
    """Describe a step in words, with its formula and the hyperparameters that are tuned."""
    setting = choice.settings[0]
    title = setting.entry.title
    if setting.entry.is_score:
        title += "" if setting.is_fixed else _LEARNT_OF_A_SCORE[setting.params.get("update")]
    elif setting.predictors.names:
        title += f" on {setting.predictors.wording}"
    names = dict.fromkeys(name for candidate in choice.grid for name in candidate)
    tuned = [name for name in names if len({repr(each.get(name)) for each in choice.grid}) > 1]
    return f"{title} (tuned over {', '.join(tuned)})" if tuned else title


def _name_words(axes: dict[str, str]) -> Iterator[str]:
    """Yield the words of a config's name: its model, and each step that is not the default."""
    for axis, value in axes.items():
        if axis == "threshold" and value[:1].isdigit():
            yield f"threshold {value}"
        elif axis == "model" or value != DEFAULT_AXES[axis]:
            yield _WORD_FOR_NONE[axis] if value == "none" else value
