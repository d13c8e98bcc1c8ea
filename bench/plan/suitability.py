"""Refuse the steps, models and metrics that cannot apply to a table's outcome."""

from collections.abc import Iterable, Iterator, Mapping

from bench.data.table import Table
from bench.errors import suggest
from bench.metrics import LATER
from bench.plan.configs import Config
from bench.plan.matrix import DEFAULT_AXES
from bench.steps.catalogue import BY_TASK
from bench.steps.inspection import Traits
from bench.steps.setting import Setting
from bench.suite.schema import Suite


def check_metrics(suite: Suite, table: Table) -> None:
    named = {"metric": suite.metric}
    named |= {
        f"claims[{k}].metric": claim.metric
        for k, claim in enumerate(suite.claims)
        if claim.dataset == table.name
    }
    metrics = table.outcome.metrics
    valid = [name for name, m in metrics.items() if m.shown != "nowhere" and LATER not in name]
    for key, name in named.items():
        if name not in valid:
            message = f'"{name}" does not suit the outcome of "{table.name}".'
            cure = f"Choose from: {', '.join(valid)}."
            if len({each.outcome_type.default_metric for each in suite.datasets.values()}) > 1:
                cure = "A suite has one metric, so give continuous outcomes a suite of their own."
            raise suite.error(key, f"{message} {cure}")


def check_configs(
    suite: Suite, table: Table, configs: Iterable[Config], traits: Mapping[str, Traits]
) -> None:
    outcome = table.outcome
    for config in configs:
        for key, value, needs in _needs(table, config):
            if lacks := outcome.refuses(needs):
                raise suite.error(
                    key,
                    f'"{value}" needs {lacks}, which "{table.name}" does not have. '
                    "Remove it, or derive another target.",
                )
        for member in (*config.members, *filter(None, [config.final])):
            if mistake := _model_mistake(table, model := member.candidates[0].model, traits):
                name = member.name.partition("(")[0]
                key = f"models.{name}" if name in suite.models else "matrix.model"
                raise suite.error(key, f"{model.entry.title} {mistake}")


def _needs(table: Table, config: Config) -> Iterator[tuple[str, str, str]]:
    """Yield a key, its value, and what that asks of the outcome."""
    for axis, default in DEFAULT_AXES.items():
        if config.axes[axis] != default:
            yield f"matrix.{axis}", config.axes[axis], axis
    if config.combination and config.combination.kind.endswith("hard"):
        yield f"ensembles.{config.axes['model']}.kind", config.combination.kind, "calls"
    for step in config.members[0].candidates[0].steps:
        if step.entry.needs_classes:
            yield f"matrix.{step.axis}", config.axes[step.axis], "calls"


def _model_mistake(table: Table, model: Setting, traits: Mapping[str, Traits]) -> str:
    outcome = table.outcome
    if model.is_built_in and model.use not in (known := BY_TASK[outcome.task]):
        cure = suggest("", [name for name in known if name != "baseline"])
        return f'does not suit the outcome of "{table.name}". {cure}'
    own = traits[model.key]
    if own.takes_weights or not (own.needs_weights or outcome.weights is not None):
        return ""
    why = "censoring" if own.needs_weights else "`weight`"
    return f'takes no weights for rows, which the {why} of "{table.name}" needs. Remove it.'
