"""Loads and checks the functions that a suite declares as metrics."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any

import cloudpickle
import numpy as np

from bench.arrays import Floats, digest
from bench.data.table import Table
from bench.errors import SuiteError
from bench.metrics import BINARY, CONTINUOUS, MULTICLASS, TIME_TO_EVENT, Metric, Sample
from bench.metrics.functions import Reads, score_function, takes_sample_weight
from bench.metrics.horizons import at_first_horizon
from bench.outcomes import Outcome
from bench.plan.choices import Resolver
from bench.steps.user_modules import UserModules
from bench.suite.metric import DeclaredMetric

_OUTCOMES: dict[Reads, tuple[str, ...]] = {
    "class": (BINARY, MULTICLASS),
    "probability": (BINARY, MULTICLASS, TIME_TO_EVENT),
    "value": (CONTINUOUS,),
}
_TRIAL_PREDICTIONS = 3


@dataclass(frozen=True, eq=False)
class _Formula:
    """A declared function as a metric's formula. It can be sent to a worker process."""

    declared: DeclaredMetric
    modules: UserModules
    source: str  # The suite's file and key, for errors.
    key: str

    @cached_property
    def function(self) -> Callable[..., Any]:
        use = self.declared.use
        with self.modules.installed():
            return partial(
                resolve_name(use) if isinstance(use, str) else use, **self.declared.params
            )

    def __call__(self, sample: Sample) -> Floats:
        try:
            function = self.function
            with self.modules.installed():  # For the imports inside the function.
                values = score_function(function, self.declared.reads, sample)
        except Exception as error:
            reason = f"{type(error).__name__}: {str(error).rstrip('.')}"
            fix = f'It is called with y_true and y_pred, where reads = "{self.declared.reads}".'
            raise self.error(f"the function failed ({reason}). {fix}") from None
        lowest, highest = self.declared.range or (-np.inf, np.inf)
        if len(outside := values[(values < lowest - 1e-9) | (values > highest + 1e-9)]):
            raise self.error(
                f"the function gave {outside[0]:g}, outside its `range`. Widen or remove `range`."
            )
        return values.clip(lowest, highest)

    def error(self, message: str) -> SuiteError:
        return SuiteError(self.source, self.key, message)

    def __reduce__(self) -> tuple[Any, ...]:
        # By value, so that a notebook's function reaches the workers, and only when it is needed.
        return _Sent, (cloudpickle.dumps((self.declared, self.modules, self.source, self.key)),)


@dataclass(frozen=True, eq=False)
class _Sent:
    """A user's metric function in a worker process. It is unpickled only when first called."""

    pickled: bytes

    @cached_property
    def _formula(self) -> _Formula:
        return _Formula(*cloudpickle.loads(self.pickled))

    def __call__(self, sample: Sample) -> Floats:
        return self._formula(sample)


def with_declared_metrics(table: Table, resolver: Resolver) -> Table:
    """Return the table, with each of the suite's own metrics that suits its outcome."""
    metrics = tuple(
        _metric(name, declared, table, resolver)
        for name, declared in resolver.suite.metrics.items()
        if table.outcome.kind in _OUTCOMES[declared.reads]
    )
    return replace(table, outcome=replace(table.outcome, declared_metrics=metrics))


def check_all_used(resolver: Resolver, tables: list[Table]) -> None:
    """Refuse a declared metric that suits none of the tables."""
    used = {metric.name for table in tables for metric in table.outcome.declared_metrics}
    for name, declared in resolver.suite.metrics.items():
        if name not in used:
            kind = tables[0].outcome.kind
            valid = " or ".join(f'"{reads}"' for reads in _OUTCOMES if kind in _OUTCOMES[reads])
            message = f"no data set has a predicted {declared.reads}. Use {valid}."
            raise resolver.suite.error(f"metrics.{name}.reads", message)


def _metric(name: str, declared: DeclaredMetric, table: Table, resolver: Resolver) -> Metric:
    use, code, outcome = declared.use, resolver.code, table.outcome
    modules = {use.partition(":")[0]} if isinstance(use, str) else set()
    described = code.describe([use, declared.params], modules), code.stamp(modules)
    code.used_modules |= modules
    # A function that is given as an object keeps the modules that it was imported with.
    own = UserModules(dict(code.sources), code.folders) if isinstance(use, str) else UserModules()
    formula = _Formula(declared, own, resolver.suite.origin.source, f"metrics.{name}")
    is_timed = outcome.kind == TIME_TO_EVENT
    lowest, highest = declared.range or (None, None)
    metric = Metric(
        name,
        declared.label or name,
        partial(at_first_horizon, formula) if is_timed else formula,
        reads="calls" if declared.reads == "class" else "values",
        best="lowest" if declared.lower_is_better else "highest",
        lowest=lowest,
        highest=highest,
        outcomes=(outcome.kind,),
        # Probabilities of different folds are not on one scale, so ranking them together is biased.
        pooled=declared.reads != "probability",
        floor=1.0 if declared.range else None,
        horizon=outcome.times[0] if is_timed else None,
    )
    values = _trial_values(metric, outcome, copies=1)
    if np.isnan(values).all():
        raise formula.error(f'the function gives only NaN on the outcomes of "{table.name}".')
    if values.all() and np.allclose(_trial_values(metric, outcome, 2), 2 * values, 1e-3, 0):
        raise formula.error(
            "its value doubles with the number of rows, so it would depend on the folds and "
            "repeats. Return a mean, and not a sum."
        )
    if (is_timed or outcome.weights is not None) and not takes_sample_weight(formula.function):
        why = "censoring" if is_timed else "`weight`"
        raise formula.error(
            f'the function takes no sample_weight, which the {why} of "{table.name}" needs. '
            "Add that parameter to it."
        )
    # The trial values stand for what the code cannot show, such as a file that the function reads.
    settings = declared.reads, declared.lower_is_better, declared.range
    return replace(metric, code=digest(described, settings, values))


def _trial_values(metric: Metric, outcome: Outcome, copies: int) -> Floats:
    """Score a few made-up predictions: each is a mix of the row's outcome and of another row's."""
    random, perfect = np.random.default_rng(0), outcome.perfect
    shares = random.random((_TRIAL_PREDICTIONS, len(perfect), 1))
    outputs = shares * perfect + (1 - shares) * random.permutation(perfect)
    outputs = 0.99 * outputs + 0.01 * perfect.mean(axis=0)  # No probability is exactly 0 or 1.
    rows = np.tile(np.arange(len(outcome)), copies)
    return metric.score(outcome[rows].sample(outputs[:, rows]))
