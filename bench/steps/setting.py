"""A step with fixed hyperparameters, and a pipeline of such steps."""

import inspect
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pkgutil import resolve_name
from typing import Any

import cloudpickle

from bench.arrays import digest
from bench.file_tracking import UserStep, track
from bench.memo import Memo
from bench.steps.catalogue import (
    BY_TASK,
    CATALOGUE,
    MODEL_ENTRIES,
    OWN_ADAPTERS,
    entry_of_estimator,
)
from bench.steps.code import Fingerprinter
from bench.steps.entry import Entry
from bench.steps.predictors import Predictors

_SEEDS = ("random_state", "random_seed")
_THREAD_COUNTS = ("n_jobs", "thread_count")
_ALL = Predictors()
_NOT_IN_KEYS = {
    "title", "cost", "search_space", "implied", "with_formula", "with_penalty", "methods",
    "methods_with_competing_events", "portable", "with_log_link",
}  # fmt: skip
DEFAULT_TASK = next(iter(BY_TASK))


@dataclass(frozen=True, eq=False)
class Setting:
    """One step, such as a model or an imputer, with a value for each of its hyperparameters."""

    axis: str
    use: Any  # A built-in name, "package.module:Class", a class or an estimator.
    params: dict[str, Any] = field(default_factory=dict)
    # A hash that is equal for settings that differ only in their number of trees or neighbours.
    family: str = ""
    size: int | None = None  # That number, when smaller sizes can be read off a larger fit.
    predictors: Predictors = _ALL  # What a model reads.
    task: str = DEFAULT_TASK  # The `Outcome.task` that a model is used for.
    is_uncalibrated: bool = False  # Whether the entry's `uncalibrated` form is fitted.
    link: str = "identity"
    own: UserStep | None = None
    threads: int = 1  # How many cores a fit takes.

    @classmethod
    def of(
        cls,
        axis: str,
        use: Any,
        params: dict[str, Any],
        code: Fingerprinter,
        memo: Memo,
        predictors: Predictors = _ALL,
        task: str = DEFAULT_TASK,
        threads: int = 1,
        link: str = "identity",
    ) -> "Setting":
        """Make a setting, and hash its code and hyperparameters for the keys of its fits."""
        draft = cls(axis, use, params, predictors=predictors, task=task, threads=threads, link=link)
        sizes, size, rest = draft.entry.sizes, None, params
        if sizes and sizes.applies(params):
            usual = draft.entry.defaults.get(sizes.names[0], sizes.default)
            given = [params[name] for name in sizes.names if name in params] or [usual]
            if len(given) == 1 and type(given[0]) is int and given[0] > 0:
                size = given[0]
                rest = {name: value for name, value in params.items() if name not in sizes.names}
        modules = {draft.entry.target.partition(":")[0], draft.entry.library} - {""}
        described = code.describe([use, rest, draft._from_catalogue(rest)], modules)
        own = code.user_step(f"{axis} {draft.entry.title}", modules, memo)
        family = digest(axis, task, threads, described, code.stamp(modules), own and own.revision)
        code.modules_of[family] = modules
        return replace(draft, family=family, size=size, own=own)

    def _from_catalogue(self, params: dict[str, Any]) -> list[Any]:
        """Return the catalogue's fields that can change this step's fits, for their cache key."""
        own = {name: value for name, value in vars(self.entry).items() if name not in _NOT_IN_KEYS}
        # A user's class may extend that of a built-in model, and then gets these from its entry.
        others = [] if self.is_built_in else MODEL_ENTRIES
        inherited = [
            (entry.quiet, entry.quiet_prediction, entry.early_stopping)
            for entry in others
            if entry.quiet or entry.early_stopping
        ]
        return [self.entry.implied(params), own, inherited]

    @cached_property
    def key(self) -> str:
        return f"{self.family}-{self.size}"

    @cached_property
    def is_built_in(self) -> bool:
        return isinstance(self.use, str) and self.use in CATALOGUE[self.axis]

    @cached_property
    def entry(self) -> Entry:
        """Return the record of how to build and fit this step. A user's class gets a plain one."""
        if self.is_built_in:
            of_task = BY_TASK[self.task] if self.axis == "model" else {}
            entry = of_task.get(self.use) or CATALOGUE[self.axis][self.use]
            if self.is_uncalibrated and entry.uncalibrated:
                return entry.uncalibrated
            if self.link == "log":
                entry = entry.with_log_link or entry
            if self.predictors.formula:
                return entry.with_formula or entry
            return entry.with_penalty if entry.with_penalty and "alpha" in self.params else entry
        adapter = OWN_ADAPTERS.get(self.task, "")
        if isinstance(self.use, str):
            is_linear = any(x.is_linear for x in MODEL_ENTRIES if x.target == self.use)
            title = self.use.rpartition(":")[2]
            return Entry(self.use, title, is_linear=is_linear, adapter=adapter)
        return Entry("", getattr(self.use, "__name__", type(self.use).__name__), adapter=adapter)

    @property
    def has_estimator(self) -> bool:
        return bool(self.entry.target) or not isinstance(self.use, str)

    @property
    def is_fixed(self) -> bool:
        """Return whether the step is an existing score or model that learns nothing from data."""
        learns = self.params.get("scale") == "points" or self.params.get("update")
        return self.entry.is_score and not learns

    @property
    def numpy_only(self) -> bool:
        """Return whether it runs no library but NumPy."""
        return self.entry.numpy_only or not self.has_estimator

    @property
    def imputations(self) -> int:
        """Return how many imputed tables this imputer makes. Each gets a model of its own."""
        usual: int = self.entry.defaults.get("imputations", 0)
        return int(self.params.get("imputations") or usual) if usual else 1

    def seconds(self, rows: int, columns: int) -> float:
        """Estimate how long one fit takes on a table of this size."""
        scale = 1.0
        if (sizes := self.entry.sizes) and sizes.counts_trees:
            given = [n for name in sizes.names if isinstance(n := self.params.get(name), int)]
            scale = given[0] / sizes.default if given else 1.0
        return scale * self.entry.cost.seconds(rows, columns)

    def template(self) -> Any:
        """Return the estimator class or the estimator object that the suite names."""
        return resolve_name(self.entry.target) if isinstance(self.use, str) else self.use

    def build(self, seed: int) -> Any:
        """Return a new, unfitted estimator."""
        template = self.template()
        given = self.entry.with_synonyms(self.params)
        params = {name: value for name, value in self.entry.defaults.items() if name not in given}
        params |= {**self.entry.implied(self.params), **self.params}
        kind = template if isinstance(template, type) else type(template)
        defaults = _defaults(kind)
        for name, value in params.items():
            if isinstance(value, list) and isinstance(defaults.get(name), tuple):
                params[name] = tuple(value)  # TOML has no tuples.
        if template is kind:
            if not hasattr(kind, "set_params") and defaults.get(_SEEDS[0], 0) is None:
                params.setdefault(_SEEDS[0], seed)
            direct = {name: value for name, value in params.items() if "__" not in name}
            estimator = template(**direct)
            params = {name: value for name, value in params.items() if "__" in name}
        else:
            from sklearn.base import clone

            estimator = clone(template, safe=False)
        if params:
            estimator.set_params(**params)
        return _seeded_and_quiet(estimator, seed, self.threads)

    @cached_property
    def _pickled(self) -> bytes:
        # By value, so that a class defined in a notebook reaches the workers.
        fields = (self.axis, self.use, self.params, self.family, self.size, self.predictors)
        return bytes(cloudpickle.dumps((*fields, self.task, self.is_uncalibrated, self.link)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._pickled, self.own, self.threads)


def _unpickle(pickled: bytes, own: UserStep | None, threads: int) -> Setting:
    if own:  # Before the step's modules are imported, as they too may open files.
        track(own)
    return replace(Setting(*cloudpickle.loads(pickled)), own=own, threads=threads)


@lru_cache(maxsize=64)
def _defaults(kind: Any) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}


def library_entry(estimator: Any) -> Entry | None:
    """Return the catalogue entry of an XGBoost, LightGBM or CatBoost estimator, or else None."""
    entry = entry_of_estimator(estimator)
    return entry if entry and entry.requirement else None


def _seeded_and_quiet(estimator: Any, seed: int, threads: int) -> Any:
    """Set any unset random seed of an estimator, and silence it if its library is verbose."""
    if not (hasattr(estimator, "get_params") and hasattr(estimator, "set_params")):
        if getattr(estimator, _SEEDS[0], 0) is None:
            setattr(estimator, _SEEDS[0], seed)
        return estimator
    given = estimator.get_params(deep=True)
    unset = [name for name, value in given.items() if value is None]
    changes: dict[str, Any] = {name: seed for name in unset if name.endswith(_SEEDS[0])}
    # CatBoost lists only the parameters that were given.
    listed = any(name in given for name in _SEEDS)
    if given and not listed and _SEEDS[0] in _defaults(estimator.__class__):
        changes[_SEEDS[0]] = seed
    if entry := library_entry(estimator):
        quiet = {k: threads if k in _THREAD_COUNTS else value for k, value in entry.quiet.items()}
        changes |= {name: value for name, value in quiet.items() if given.get(name) is None}
        if not given:
            changes[_SEEDS[0]] = seed
        if {"silent", "logging_level", "verbosity"} & given.keys() - {*unset}:
            changes.pop("verbose", None)
    if changes:
        estimator.set_params(**changes)
    return estimator


@dataclass(frozen=True, eq=False)
class Pipeline:
    """The steps that prepare the rows, in order, and then the model."""

    steps: tuple[Setting, ...]  # The imputer is first.
    model: Setting

    @cached_property
    def preparation(self) -> str:
        """Return a key that is equal for pipelines that prepare the rows in the same way."""
        return ",".join([self.model.predictors.key, *(step.family for step in self.steps)])

    @cached_property
    def family(self) -> str:
        """Return a hash of the pipeline without its model's number of trees or neighbours."""
        return digest(self.preparation, self.model.family)

    @cached_property
    def uncalibrated(self) -> "Pipeline | None":
        """Return a cheaper pipeline that ranks rows as this one does, or None if there is none."""
        model = self.model
        # A mean over imputations, or the library's own calibration, would rank them differently.
        is_exact = self.steps[0].imputations == 1 and not model.params.get("probability")
        if not (model.entry.uncalibrated and is_exact):
            return None
        family = digest(model.family, "uncalibrated")
        return replace(self, model=replace(model, family=family, is_uncalibrated=True))
