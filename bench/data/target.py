"""The target column to an outcome."""

from collections.abc import Mapping

import numpy as np

from bench.data.faults import DataError, quoted
from bench.data.spelling import value_keys
from bench.data.table import Labels
from bench.errors import suggest
from bench.outcomes import Classes

MOST_CLASSES = 30
# Pairs of labels that make it plain which one is positive: the second.
_PLAIN = [
    ("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"),
    ("negative", "positive"), ("neg", "pos"), ("absent", "present"), ("unchecked", "checked"),
]  # fmt: skip


def to_classes(
    outcome: Labels, target: str, positive: object, value_labels: Mapping[str, str]
) -> Classes:
    """Return the target's classes, with the positive one of two second."""
    key = value_keys([positive]).item()
    if positive is not None and key not in value_keys(outcome.names):
        pairs = [*value_labels.items(), *(pair[::-1] for pair in value_labels.items())]
        positive = next((b for a, b in pairs if value_keys([a]).item() == key), positive)
    names = outcome.names
    example = f'derive = {{ outcome = \'"{target}" > 0\' }} and target = "outcome"'
    if len(names) < 2:
        raise DataError(
            f'every row has the same "{target}", {quoted(names)}. '
            "Two classes are needed: check `where` and `missing`.",
            "target",
        )
    if len(names) > MOST_CLASSES:
        raise DataError(
            f'"{target}" has {len(names):,} values, over the limit of {MOST_CLASSES} classes. '
            f"Make classes of a measurement, as in {example}.",
            "target",
        )
    if len(names) > 2:
        keys = set(value_keys(names))
        if keys <= {label for pair in _PLAIN for label in pair} and keys != {"-1", "0", "1"}:
            raise DataError(
                f'"{target}" writes two classes in {len(names)} ways ({quoted(names)}). '
                "Correct the labels, or make two classes with `derive`.",
                "target",
            )
        if positive is not None:
            raise DataError(
                f'"{target}" has {len(names)} classes ({quoted(names)}), so none is the positive '
                f"one. Correct the labels, remove `positive`, or make two classes with `derive`.",
                "positive",
            )
    elif _positive_position(outcome, target, positive) == 0:
        return Classes(1 - outcome.codes, names[::-1])
    return Classes(outcome.codes, names)


def _positive_position(outcome: Labels, target: str, positive: object) -> int:
    keys = value_keys(outcome.names).to_list()
    plain = next((keys.index(pair[1]) for pair in _PLAIN if set(pair) == set(keys)), None)
    if positive is None:
        if plain is None:
            rarer = outcome.names[int(np.bincount(outcome.codes).argmin())]
            raise DataError(
                f'"{target}" holds {quoted(outcome.names)}. '
                f'Say which is the positive class, as in positive = "{rarer}".',
                "positive",
                cure=rarer,
            )
        return plain
    if (key := value_keys([positive]).item()) in keys:
        return keys.index(key)
    if plain is not None and key in ("true", "1", "false", "0"):
        return plain if key in ("true", "1") else 1 - plain
    cure = suggest(str(positive), outcome.names)
    raise DataError(f'"{target}" has no class "{positive}". {cure}', "positive")
