"""Matches the suite's `level_labels` to the values of their columns."""

from collections.abc import Sequence

from bench.data.columns.coding import levels_of
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError
from bench.errors import suggest
from bench.suite.dataset import Dataset


def level_labels(sheets: Sequence[Sheet], spec: Dataset) -> dict[str, dict[str, str]]:
    """Return the labels by column and level, both spelled as in the training file."""
    found: dict[str, dict[str, str]] = {}
    for name, labels in spec.level_labels.items():
        column = sheets[0].find(name, "level_labels")
        levels = {level.casefold(): level for level in levels_of(sheets[0][column])}
        for level in labels:
            if level.casefold() not in levels:
                message = f'"{column}" has no value "{level}". {suggest(level, levels.values())}'
                raise DataError(message, "level_labels")
        found[column] = {levels[level.casefold()]: text for level, text in labels.items()}
    return found
