"""Refuses a suite that names what does not exist, or asks for what does not suit its outcome."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from bench.data.table import Table
from bench.errors import suggest
from bench.metrics import LATER
from bench.plan.configs import BASELINE, Config
from bench.plan.exclusions import is_excluded, matching_names
from bench.plan.matrix import DEFAULT_AXES
from bench.steps.catalogue import BY_TASK
from bench.steps.inspection import Traits
from bench.steps.setting import Setting
from bench.suite.schema import Suite


def check_names(suite: Suite, configs: list[Config]) -> None:
    """Refuse a design, contrast or claim that names an unknown config, data set or design."""

    def check(key: str, kind: str, name: str | None, valid: Collection[str]) -> None:
        if name is not None and name not in valid:
            raise suite.error(key, f'no {kind} "{name}". {suggest(name, valid)}')

    names = [BASELINE, *(config.name for config in configs)]
    for name, design in suite.validation.items():
        for dataset in design.datasets or ():
            check(f"validation.{name}.datasets", "data set", dataset, suite.datasets)
    for at, contrast in enumerate(suite.contrasts):
        check(f"contrasts[{at}].a", "config", contrast.a, names)
        check(f"contrasts[{at}].b", "config", contrast.b, names)
    for at, claim in enumerate(suite.claims):
        check(f"claims[{at}].config", "config", claim.config, names)
        check(f"claims[{at}].dataset", "data set", claim.dataset, suite.datasets)
        check(f"claims[{at}].validation", "validation design", claim.validation, suite.validation)
    for name in suite.datasets:
        if not suite.designs_of(name):
            raise suite.error(f"datasets.{name}", "no validation design lists it in `datasets`.")


def check_contrasts(suite: Suite, configs: list[Config]) -> None:
    """Refuse a declared comparison of two configs that never share a data set and design."""
    boards = [(name, design) for name in suite.datasets for design in suite.designs_of(name)]
    for position, contrast in enumerate(suite.contrasts):
        pair = [config for config in configs if config.name in (contrast.a, contrast.b)]
        if all(any(is_excluded(suite, config, *board) for config in pair) for board in boards):
            raise suite.error(
                f"contrasts[{position}]",
                f'no data set and design has both "{contrast.a}" and "{contrast.b}". Change '
                "`exclude`, or remove the contrast and use bench compare --against-dataset.",
            )


def primary_config(suite: Suite, configs: list[Config]) -> str | None:
    """Return the name of the config that the suite declares as `primary`, if it declares one.

    The key names a config, or a model or ensemble that makes exactly one.
    """
    if (name := suite.primary) is None:
        return None
    if name == BASELINE:
        raise suite.error("primary", "the baseline is only a reference. Name a model.")
    named = [c for c in configs if c.name == name] or [
        c for c in configs if name in matching_names(c.axes["model"])
    ]
    if not named:
        if name in suite.models or name in suite.ensembles:
            raise suite.error("primary", f'"{name}" is not in the matrix. Add it to matrix.model.')
        valid = dict.fromkeys([*(c.name for c in configs), *(c.axes["model"] for c in configs)])
        raise suite.error("primary", f'no config or model "{name}". {suggest(name, valid)}')
    boards = [(data, design) for data in suite.datasets for design in suite.designs_of(data)]
    run = [c.name for c in named if not all(is_excluded(suite, c, *board) for board in boards)]
    if not run:
        raise suite.error("primary", f'matrix.exclude removes "{name}" everywhere. Change one.')
    if len(run) > 1:
        message = f'the model "{name}" makes {len(run)} configs, and only one can be primary.'
        raise suite.error("primary", f"{message} {suggest('', run)}")
    return run[0]


def check_metrics(suite: Suite, table: Table) -> None:
    """Refuse a suite's or a claim's metric that does not apply to the table's outcome."""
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
            fix = f"Choose from: {', '.join(valid)}."
            if len({each.outcome_type.default_metric for each in suite.datasets.values()}) > 1:
                fix = "A suite has one metric, so give continuous outcomes a suite of their own."
            raise suite.error(key, f"{message} {fix}")


def check_configs(
    suite: Suite, table: Table, configs: Iterable[Config], traits: Mapping[str, Traits]
) -> None:
    """Refuse a config with a step or a model that does not apply to the table's outcome."""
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
            if error := _model_error(table, model := member.candidates[0].model, traits):
                name = member.name.partition("(")[0]
                key = f"models.{name}" if name in suite.models else "matrix.model"
                raise suite.error(key, f"{model.entry.title} {error}")


def _needs(table: Table, config: Config) -> Iterator[tuple[str, str, str]]:
    """Yield each of a config's options that only some kinds of outcome allow, such as SMOTE.

    Each is the suite's key, its value, and the capability to ask `Outcome.refuses` about.
    """
    for axis, default in DEFAULT_AXES.items():
        if config.axes[axis] != default:
            yield f"matrix.{axis}", config.axes[axis], axis
    if config.combination and config.combination.kind.endswith("hard"):
        yield f"ensembles.{config.axes['model']}.kind", config.combination.kind, "calls"
    for step in () if config.is_imported else config.members[0].candidates[0].steps:
        if step.entry.needs_classes:
            yield f"matrix.{step.axis}", config.axes[step.axis], "calls"


def _model_error(table: Table, model: Setting, traits: Mapping[str, Traits]) -> str:
    outcome = table.outcome
    if model.entry.is_points:  # It is skipped where it does not suit the outcome.
        return ""
    if model.is_built_in and model.use not in (known := BY_TASK[outcome.task]):
        fix = suggest("", [name for name in known if name != "baseline"])
        return f'does not suit the outcome of "{table.name}". {fix}'
    own = traits[model.key]
    if own.takes_weights or not (own.needs_weights or outcome.weights is not None):
        return ""
    why = "censoring" if own.needs_weights else "`weight`"
    return f'takes no weights for rows, which the {why} of "{table.name}" needs. Remove it.'
