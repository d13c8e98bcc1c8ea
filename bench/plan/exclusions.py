"""Checks and applies the `exclude` rules of a suite's matrix."""

from bench.errors import suggest
from bench.plan.configs import BASELINE, Config
from bench.plan.matrix import DEFAULT_AXES
from bench.suite.schema import AXES, Suite


def check_exclusions(suite: Suite, configs: list[Config]) -> None:
    """Refuse an `exclude` rule that is empty, or names a key or a value that the matrix lacks."""
    cells = [DEFAULT_AXES | {"model": BASELINE}, *(config.axes for config in configs)]
    valid = {a: {n: None for cell in cells for n in matching_names(cell[a])}.keys() for a in AXES}
    known = valid | {"dataset": suite.datasets.keys(), "validation": suite.validation.keys()}
    for position, rule in enumerate(suite.matrix.exclude):
        key = f"matrix.exclude[{position}]"
        if not rule:
            raise suite.error(key, "this rule is empty, so it would exclude everything. Remove it.")
        for axis, values in rule.items():
            if axis not in known:
                raise suite.error(f"{key}.{axis}", f"unknown key. {suggest(axis, known)}")
            for name in map(_as_text, values):
                if name not in known[axis]:
                    message = f'"{name}" is not in the matrix. {suggest(name, known[axis])}'
                    raise suite.error(f"{key}.{axis}", message)


def is_excluded(suite: Suite, config: Config, dataset: str, validation: str) -> bool:
    cell = {**config.axes, "dataset": dataset, "validation": validation}
    return any(
        all(
            {*map(_as_text, values)} & {*matching_names(cell[axis])}
            for axis, values in rule.items()
        )
        for rule in suite.matrix.exclude
    )


def matching_names(name: str) -> tuple[str, str]:
    """Return the names by which a rule can match a step: "knn" and "knn(p=1)" for the latter."""
    return name.partition("(")[0], name


def _as_text(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:g}"
