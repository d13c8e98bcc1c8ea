"""The matrix's `exclude` rules."""

from collections.abc import Mapping

from bench.errors import suggest
from bench.plan.configs import BASELINE, Config
from bench.plan.matrix import DEFAULT_AXES
from bench.suite.schema import AXES, Suite

_Rule = dict[str, set[str]]


class Exclusions:
    def __init__(self, suite: Suite, configs: list[Config]) -> None:
        cells = [DEFAULT_AXES | {"model": BASELINE}, *(config.axes for config in configs)]
        known = {axis: {cell[axis]: None for cell in cells} for axis in AXES}
        valid: dict[str, list[str]] = {
            **{
                axis: [*{_declared(v): 0 for v in values}, *values]
                for axis, values in known.items()
            },
            "dataset": [*suite.datasets],
            "validation": [*suite.validation],
        }
        self.rules: list[_Rule] = []
        for position, rule in enumerate(suite.matrix.exclude):
            key = f"matrix.exclude[{position}]"
            if not rule:
                raise suite.error(key, "is empty, so it would exclude everything. Remove it.")
            self.rules.append({})
            for axis, values in rule.items():
                if axis not in valid:
                    raise suite.error(f"{key}.{axis}", f"unknown key. {suggest(axis, valid)}")
                names = [value if isinstance(value, str) else f"{value:g}" for value in values]
                if unknown := [name for name in names if name not in valid[axis]]:
                    message = (
                        f'"{unknown[0]}" is not in the matrix. {suggest(unknown[0], valid[axis])}'
                    )
                    raise suite.error(f"{key}.{axis}", message)
                self.rules[-1][axis] = set(names)

    def allow(self, config: Config, dataset: str, validation: str) -> bool:
        cell = {**config.axes, "dataset": dataset, "validation": validation}
        return not any(_matches(rule, cell) for rule in self.rules)


def _matches(rule: _Rule, cell: Mapping[str, str]) -> bool:
    return all(
        cell[axis] in names or _declared(cell[axis]) in names for axis, names in rule.items()
    )


def _declared(name: str) -> str:
    """A sweep's name, without its values."""
    return name.partition("(")[0]
