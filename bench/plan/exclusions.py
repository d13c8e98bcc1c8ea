"""The matrix's `exclude` rules."""

from bench.errors import suggest
from bench.plan.configs import BASELINE, Config
from bench.plan.matrix import DEFAULT_AXES
from bench.suite.schema import AXES, Suite


def check_exclusions(suite: Suite, configs: list[Config]) -> None:
    cells = [DEFAULT_AXES | {"model": BASELINE}, *(config.axes for config in configs)]
    valid = {a: {n: None for cell in cells for n in _names(cell[a])}.keys() for a in AXES}
    known = valid | {"dataset": suite.datasets.keys(), "validation": suite.validation.keys()}
    for position, rule in enumerate(suite.matrix.exclude):
        key = f"matrix.exclude[{position}]"
        if not rule:
            raise suite.error(key, "is empty, so it would exclude everything. Remove it.")
        for axis, values in rule.items():
            if axis not in known:
                raise suite.error(f"{key}.{axis}", f"unknown key. {suggest(axis, known)}")
            for name in map(_text, values):
                if name not in known[axis]:
                    message = f'"{name}" is not in the matrix. {suggest(name, known[axis])}'
                    raise suite.error(f"{key}.{axis}", message)


def is_excluded(suite: Suite, config: Config, dataset: str, validation: str) -> bool:
    cell = {**config.axes, "dataset": dataset, "validation": validation}
    return any(
        all({*map(_text, values)} & {*_names(cell[axis])} for axis, values in rule.items())
        for rule in suite.matrix.exclude
    )


def _names(name: str) -> tuple[str, str]:
    """Return a sweep's name without its values, and with them."""
    return name.partition("(")[0], name


def _text(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:g}"
