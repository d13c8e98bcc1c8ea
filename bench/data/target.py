"""Read a target's labels as classes."""

from collections.abc import Sequence

import numpy as np

from bench.data.checks import stops
from bench.data.columns.coding import labels_of
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError, quoted
from bench.data.event_labels import PLAIN_PAIRS, code_of, plain_positive, positive_by_words
from bench.data.fixes import Fix
from bench.data.spelling import value_keys
from bench.data.table import Description, Labels
from bench.errors import suggest
from bench.outcomes import Classes
from bench.suite.dataset import MINORITY, Dataset

MAX_CLASSES = 30
_SIGNS = {"-1", "0", "1"}


def read_labels(sheets: Sequence[Sheet], spec: Dataset, target: str) -> Labels:
    """Return the target's label in each row of all files.

    A missing-value code among the labels, or a mix such as "yes" and "1", raises an error.
    """
    stops.refuse_outcome_codes(sheets[0], target, sheets[0].find_all(spec.keep, "keep"))
    labels = labels_of(*(sheet[sheet.find(target, "target")] for sheet in sheets))
    keys = set(value_keys(labels.names))
    if (
        len(keys) > 2
        and keys <= {label for pair in PLAIN_PAIRS for label in pair}
        and keys != _SIGNS
    ):
        raise DataError(
            f'"{target}" writes two classes in {len(keys)} ways ({quoted(labels.names)}). '
            "Correct the labels, or make two classes with `derive`.",
            "target",
        )
    return labels


def position_of(value: object, names: Sequence[str], about: Description, key: str) -> int:
    """Return the position in `names` of a class that the suite gives by its label or its code."""
    keys, word = value_keys(names).to_list(), value_keys([value]).item()
    pairs = [*about.value_labels, *(pair[::-1] for pair in about.value_labels)]
    for each in (word, *value_keys(b for a, b in pairs if value_keys([a]).item() == word)):
        if each in keys:
            return keys.index(each)
    if (codes := [code_of(name) for name in names]).count(word) == 1:
        return codes.index(word)
    if (plain := plain_positive(names)) is not None and word in ("true", "1", "false", "0"):
        return plain if word in ("true", "1") else 1 - plain
    raise DataError(f'"{about.name}" has no class "{value}". {suggest(str(value), names)}', key)


def to_classes(sheets: Sequence[Sheet], spec: Dataset, target: str) -> Classes:
    """Return the target's classes, with the positive one of two second."""
    outcome = read_labels(sheets, spec, target)
    names = outcome.names
    by_count = spec.positive == MINORITY and MINORITY not in value_keys(names).to_list()
    named = None if by_count else spec.positive
    if len(names) < 2:
        raise DataError(
            f'every row has the same "{target}", {quoted(names)}. '
            "Two classes are needed: check `where` and `missing`.",
            "target",
        )
    if len(names) > MAX_CLASSES:
        message = (
            f'"{target}" has {len(names):,} values, over the limit of {MAX_CLASSES} classes. '
            "To merge them into classes, use `derive`."
        )
        if sheets[0][target].kind != "number" or spec.positive is not None:
            raise DataError(message, "target")
        fix = Fix("continuous_target", "If it is a measurement", {"outcome": "continuous"})
        raise DataError(message, "target", fix)
    if len(names) > 2:
        if named is not None:
            raise DataError(
                f'"{target}" has {len(names)} classes ({quoted(names)}), so none is the positive '
                f"one. Correct the labels, remove `positive`, or make two classes with `derive`. "
                "For competing events, set `follow_up`.",
                "positive",
            )
        return Classes(outcome.codes, names)
    counts = np.bincount(outcome.codes[: len(sheets[0].row_ids)], minlength=2)
    if named is not None:
        positive = position_of(named, names, sheets[0].describe(target), "positive")
    elif by_count and counts[0] != counts[1]:
        positive = int(counts.argmin())
    elif (by_words := positive_by_words(names)) is not None:
        positive = by_words
    else:
        holds = f"{quoted(names)} equally often" if by_count else quoted(names)
        raise DataError(
            f'"{target}" holds {holds}. Say which is the positive class, with `positive`.',
            "positive",
        )
    return Classes(outcome.codes, names) if positive else Classes(1 - outcome.codes, names[::-1])
