"""Read the target, follow-up and weight columns as an outcome."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, log10

import numpy as np

from bench.data.columns.coding import levels_of
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError
from bench.data.fixes import Fix, sql_name, unused_name
from bench.data.measurements import AS_CLASSES, read_measurement, read_weights
from bench.data.target import to_classes
from bench.data.time_to_event import to_time_to_event
from bench.outcomes import Classes, Continuous, Outcome, TimeToEvent
from bench.suite.dataset import Dataset

_MIN_DEVIATION = 1e-4


def read_outcome(sheets: Sequence[Sheet], spec: Dataset) -> Outcome:
    """Return the outcomes of the training file, and then of any external file."""
    outcome = _READERS[spec.outcome_type](sheets, spec, sheets[0].find(str(spec.target), "target"))
    return replace(outcome, weights=read_weights(sheets, spec.weight)) if spec.weight else outcome


def describe_outcome(sheet: Sheet, spec: Dataset) -> None:
    """Record how the training file's outcome columns were read, to read an external file alike."""
    for key, column in spec.measured.items():
        if sheet[name := sheet.find(column, key)].kind == "number":
            sheet.describe(name, levels=(), span=None)
    if "target" not in spec.measured:
        target = sheet.find(str(spec.target), "target")
        sheet.describe(target, levels=levels_of(sheet[target]), span=None)


def _continuous(sheets: Sequence[Sheet], spec: Dataset, target: str) -> Continuous:
    values = read_measurement(sheets, target, "target", spec.keep)
    if (count := len(np.unique(values[0]))) < 3:
        if count == 2:
            message = f'"{target}" has only two values, too few for a continuous outcome.'
            raise DataError(message, "target", AS_CLASSES)
        raise DataError(f'"{target}" has only one value. Check `where` and `missing`.', "target")
    if (deviation := values[0].std()) < _MIN_DEVIATION:  # Scores are compared to nine decimals.
        scaled, power = unused_name("scaled", sheets[0].names), 3 * ceil(-log10(deviation) / 3)
        changes = {"derive": {scaled: f"{sql_name(target)} * 1e{power}"}, "target": scaled}
        raise DataError(
            f'"{target}" has a standard deviation under {_MIN_DEVIATION}, so rounding would hide '
            "the differences between models.",
            "target",
            Fix("smaller_unit", "To use a smaller unit", changes),
        )
    lows, highs = np.transpose([np.quantile(each, [0.1, 0.9]) for each in values])
    if lows.max() > highs.min() and target not in sheets[0].find_all(spec.keep, "keep"):
        raise DataError(
            f'"{target}" seems to have another unit in the external file: its middle 80% and that '
            "of the training file do not overlap. Convert it to one unit.",
            "external",
            Fix("keep_other_range", "If both files have one unit", {"keep": [target]}),
        )
    return Continuous(np.concatenate(values), (target,))


_READERS: dict[type[Outcome], Callable[[Sequence[Sheet], Dataset, str], Outcome]] = {
    Classes: to_classes,
    Continuous: _continuous,
    TimeToEvent: to_time_to_event,
}
