"""The target, follow-up and weight columns to an outcome."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bench.data.columns.coding import levels_of
from bench.data.columns.sheet import Sheet
from bench.data.faults import DataError
from bench.data.measurements import read_measurement, read_weights
from bench.data.target import to_classes
from bench.data.time_to_event import to_time_to_event
from bench.outcomes import Classes, Continuous, Outcome, TimeToEvent
from bench.suite.dataset import Dataset

_LEAST_SPREAD = 1e-4


def read_outcome(sheets: Sequence[Sheet], spec: Dataset) -> Outcome:
    """Return the outcomes of the training file, and then of any external file."""
    outcome = _READERS[spec.outcome_type](sheets, spec, sheets[0].find(str(spec.target), "target"))
    return replace(outcome, weights=read_weights(sheets, spec.weight)) if spec.weight else outcome


def describe_outcome(sheet: Sheet, spec: Dataset) -> None:
    """Describe the training file's outcome columns, so that an external file is read alike."""
    for key, column in spec.measured.items():
        if sheet[name := sheet.find(column, key)].kind == "number":
            sheet.describe(name, levels=(), span=None)
    if "target" not in spec.measured:
        target = sheet.find(str(spec.target), "target")
        sheet.describe(target, levels=levels_of(sheet[target]), span=None)


def _continuous(sheets: Sequence[Sheet], spec: Dataset, target: str) -> Continuous:
    values = read_measurement(sheets, target, "target", spec.keep)
    if (count := len(np.unique(values[0]))) < 3:
        cure = "Check `where` and `missing`." if count == 1 else "For classes, remove `outcome`."
        raise DataError(
            f'"{target}" has only {("one value", "two values")[count - 1]}. {cure}', "target"
        )
    if values[0].std() < _LEAST_SPREAD:  # Scores are compared to nine decimals.
        cure = f'derive = {{ scaled = \'"{target}" * 1e6\' }} and target = "scaled"'
        raise DataError(f'"{target}" has an SD under 0.0001. Use a smaller unit: {cure}.', "target")
    lows, highs = np.transpose([np.quantile(each, [0.1, 0.9]) for each in values])
    if lows.max() > highs.min() and target not in sheets[0].find_all(spec.keep, "keep"):
        raise DataError(
            f'"{target}" seems to have another unit in the external file: its middle 80% and that '
            "of the training file do not overlap. Convert it, or name it in `keep` "
            "if both files have one unit.",
            "external",
        )
    return Continuous(np.concatenate(values), (target,))


_READERS: dict[type[Outcome], Callable[[Sequence[Sheet], Dataset, str], Outcome]] = {
    Classes: to_classes,
    Continuous: _continuous,
    TimeToEvent: to_time_to_event,
}
